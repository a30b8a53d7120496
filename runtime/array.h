// The arguments of a call by name.
#pragma once

#include <cstdint>
#include <variant>

#include "runtime/dtype.h"

namespace lanewise {

inline constexpr int kMaxRank = 16;

class PackedArray;

// A strided array of any element type. It owns neither its elements nor `shape` and `strides`.
struct Array {
  void* data;  // Of the element whose indices are all zero. Needs no alignment.
  DType dtype;
  bool writable;
  int rank;
  const int64_t* shape;
  const int64_t* strides;               // In bytes.
  const PackedArray* packed = nullptr;  // What it is the elements of, if anything.
};

// Stands for an argument that was left out: a scalar then takes its default.
using Omitted = std::monostate;

using Argument = std::variant<Omitted, Array, double, int64_t, bool>;

}  // namespace lanewise
