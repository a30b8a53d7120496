// All that a generated reference includes.
#pragma once

// IWYU pragma: begin_exports
#include <array>
#include <cstdint>
#include <limits>

#include "harness/bounded.h"
#include "harness/plain.h"
#include "harness/reference.h"
#include "runtime/dtype.h"
// IWYU pragma: end_exports

// At -O2, g++ leaves loops of unknown length scalar without being told.
#ifdef __clang__
#define LANEWISE_SCALAR_LOOP _Pragma("clang loop vectorize(disable) interleave(disable)")
#else
#define LANEWISE_SCALAR_LOOP
#endif

namespace lanewise::harness {

// Values that one loop leaves for a later one. Much cheaper to compile than std::vector.
template <class T>
class Buffer {
 public:
  explicit Buffer(int64_t size) : values_(new T[size]) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { delete[] values_; }

  T& operator[](int64_t offset) const { return values_[offset]; }

 private:
  T* values_;
};

}  // namespace lanewise::harness
