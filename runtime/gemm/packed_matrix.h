// Weights laid out once for many products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "runtime/dtype.h"
#include "runtime/executor.h"
#include "runtime/gemm/source.h"
#include "runtime/gemm/types.h"
#include "runtime/status.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// An immutable copy of a K-by-N matrix, in its own element type. It describes its own layout, so it
// is right with any A and on any target, though fastest on the one that it was packed for.
class PackedMatrix {
 public:
  int64_t k() const { return k_; }
  int64_t n() const { return n_; }
  DType dtype() const { return source_.dtype; }
  size_t bytes() const { return bytes_; }
  const Source& source() const { return source_; }
  const Source& source_for_amx() const { return source_for_amx_; }

 private:
  friend Status Pack(const void*, const Layout&, int64_t, int64_t, const Target&, PackedMatrix&,
                     Executor*);

  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  int64_t k_ = 0;
  int64_t n_ = 0;
  size_t bytes_ = 0;
  Source source_;
  Source source_for_amx_;
  std::unique_ptr<std::byte, Free> memory_;
};

// Copies the K-by-N matrix at `b` into `packed`, which is unchanged on failure.
Status Pack(const void* b, const Layout& layout, int64_t k, int64_t n, const Target& target,
            PackedMatrix& packed, Executor* executor = nullptr);

}  // namespace lanewise::gemm
