// Matrix products C = A B, with A of M by K and B of K by N. See docs/gemm.md.
//
//   gemm::Gemm product;
//   LANEWISE_RETURN_IF_ERROR(product.Prepare(problem, target));
//   product.Run([&](int64_t) { return gemm::Operands{a, b}; },
//               [&](const gemm::Block& block) { ... });
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/dtype.h"
#include "runtime/executor.h"
#include "runtime/function_ref.h"
#include "runtime/gemm/packed_matrix.h"
#include "runtime/gemm/schedule.h"
#include "runtime/gemm/types.h"
#include "runtime/scratch.h"
#include "runtime/status.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// The type in which K products of `a` by `b` are summed: f64 if either is f64, else f32 if either
// is a float, else i32 if both are u8 or i8 and no values can overflow it, else i64. `wide` turns
// f32 into f64 and i32 into i64.
constexpr DType SumType(DType a, DType b, int64_t k, bool wide = false) {
  const auto is_float = [](DType t) {
    return t == DType::kF32 || t == DType::kF16 || t == DType::kBF16;
  };
  const auto is_byte = [](DType t) { return t == DType::kU8 || t == DType::kI8; };
  if (a == DType::kF64 || b == DType::kF64) return DType::kF64;
  if (is_float(a) || is_float(b)) return wide ? DType::kF64 : DType::kF32;
  if (wide || !is_byte(a) || !is_byte(b)) return DType::kI64;
  const int64_t largest = (a == DType::kU8 ? 255 : 128) * (b == DType::kU8 ? 255 : 128);
  return k <= INT32_MAX && k * largest <= INT32_MAX ? DType::kI32 : DType::kI64;
}

// The names of the variants, in the order of `Variant`.
inline constexpr std::array<std::string_view, 3> kVariantNames = {"packed", "small", "streaming"};

constexpr std::string_view Name(Variant variant) {
  return kVariantNames[static_cast<size_t>(variant)];
}

// Finds the variant called `name`, or lists those that exist. An empty name gives no variant.
Status FindVariant(std::string_view name, std::optional<Variant>& variant);

struct Options {
  std::optional<Variant> variant = std::nullopt;  // Any variant accepts any problem.
  Executor* executor = nullptr;                   // Null means DefaultExecutor().
};

// One product, or one batch of them. Holds a Scratch lease, so keep it on the calling thread's
// stack.
class Gemm {
 public:
  // Chooses the variant and the blocks, and reserves all memory. Reads no operand. Call it once.
  Status Prepare(const Problem& problem, const Target& target, const Options& options = {});

  // To keep the choices between runs but not the memory: Release after a run, Reserve before one.
  void Release() { scratch_.Release(); }
  Status Reserve() {
    return schedule_.total_bytes > 0 ? scratch_.Reserve(schedule_.total_bytes) : Status();
  }

  // What Prepare chose. No Block exceeds these bounds, and its `worker` is below workers().
  DType sum_type() const { return schedule_.sum_type; }
  Variant variant() const { return schedule_.variant; }
  bool writes_output() const { return schedule_.writes_output; }
  int workers() const { return schedule_.workers; }
  int64_t max_block_rows() const {
    return schedule_.transposed ? schedule_.epilogue_columns : schedule_.epilogue_rows;
  }
  int64_t max_block_columns() const {
    return schedule_.transposed ? schedule_.epilogue_rows : schedule_.epilogue_columns;
  }

  // Unless writes_output(): passes every element of C to `epilogue` exactly once,
  // in no fixed order. K = 0 gives zeros. Both callbacks may run on several threads at once.
  void Run(Locate locate, Epilogue epilogue) const;

  // If writes_output(): writes C at Operands::c, and never reads what it held before.
  void Run(Locate locate) const;

 private:
  Schedule schedule_;
  Scratch scratch_;
};

}  // namespace lanewise::gemm
