// How a caller describes a matrix product, and how it gets the result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/dtype.h"
#include "runtime/function_ref.h"

namespace lanewise::gemm {

class PackedMatrix;

// Element (i, j) is at byte `i * row_stride + j * column_stride`. Strides may be negative, zero or
// misaligned. B is always indexed (k, n): PyTorch's N-by-K weights have the smaller row_stride.
struct Layout {
  DType dtype = DType::kF32;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

enum class Delivery : uint8_t {
  kBlocks,     // To an epilogue, in blocks of any shape.
  kWholeRows,  // To an epilogue, in blocks of all N columns (of none, if N is 0).
  kDirect,     // To Operands::c, which has the sum's type and alignment, and unit column stride.
  kRounded,    // Likewise as bf16, if the tiles can round them. Else kBlocks: see
               // Gemm::writes_output.
};

struct Problem {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  // If B is shared and the rows of all batches are evenly spaced, one larger M is faster.
  int64_t batches = 1;
  Layout a = {};
  Layout b = {};
  bool shared_b = false;                   // Every batch has the same Operands::b.
  const PackedMatrix* packed_b = nullptr;  // Stands in for `b` and Operands::b in every batch.
  bool wide_sums = false;                  // See SumType.
  Delivery delivery = Delivery::kBlocks;
  int64_t c_row_stride = 0;  // In bytes, for Delivery::kDirect and kRounded.
};

// The addresses of element (0, 0) in one batch. C must not overlap A or B.
struct Operands {
  const void* a = nullptr;
  const void* b = nullptr;
  void* c = nullptr;  // For Delivery::kDirect and kRounded.
};

// Finished sums, still in cache. The epilogue may overwrite them.
struct Block {
  int worker;  // No two concurrent calls share one.
  int64_t batch;
  int64_t first_row;
  int64_t first_column;
  int64_t rows;
  int64_t columns;
  std::byte* sums;     // Of the sum's type, aligned to it, with unit column stride.
  int64_t row_stride;  // In bytes.
};

// Gives a batch's operands. May be asked more than once about each.
using Locate = FunctionRef<Operands(int64_t batch)>;
using Epilogue = FunctionRef<void(const Block&)>;

enum class Variant : uint8_t {
  kPacked,     // Copies blocks of B into the cache, in the order that the register tiles read them.
  kSmall,      // Runs the register tiles on the operands where they lie, if their types allow.
  kStreaming,  // Reads B once, in memory order, for a few rows of A at a time.
};

}  // namespace lanewise::gemm
