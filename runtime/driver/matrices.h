// The usual matrix product: one matrix times another, then a map that uses every array where it
// lies. It needs no Layout or Schedule, which would take longer than a small product.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/driver/context.h"
#include "runtime/gemm/types.h"
#include "runtime/program.h"

namespace lanewise {

class Matrices {
 public:
  // Fills in the sizes and operands of `problem`, or returns false if the stage is not that simple.
  bool Describe(const Context& context, const Stage& stage, gemm::Problem& problem);

  std::byte* data(int slot) const { return static_cast<std::byte*>(slots_[slot].array->data); }
  int64_t row_stride(int slot) const { return slots_[slot].row_stride; }
  int64_t column_stride(int slot) const { return slots_[slot].column_stride; }

  void RunEpilogue(const Context& context, const Stage& stage, const gemm::Block& block) const;

 private:
  // Strides are in bytes, along the product's M, N and K.
  struct Matrix {
    const Array* array;
    int64_t row_stride;
    int64_t column_stride;
    int64_t depth_stride;
  };

  std::array<Matrix, kMaxArraySlots> slots_;
};

}  // namespace lanewise
