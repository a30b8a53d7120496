#include "tests/gemm/testing.h"

#include "gtest/gtest.h"
#include "runtime/scalar.h"

namespace lanewise::gemm {
namespace {

void ReadSums(DType dtype, const std::byte* from, int64_t count, double* to) {
  VisitType(dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      std::copy_n(reinterpret_cast<const T*>(from), count, to);
    } else if constexpr (std::is_same_v<T, BF16>) {
      for (int64_t i = 0; i < count; ++i)
        to[i] = Scalars::Widen(reinterpret_cast<const T*>(from)[i]);
    }
  });
}

}  // namespace

std::vector<double> Multiply(Problem problem, const Target& target, const Options& options,
                             Locate locate) {
  const DType b_type = problem.packed_b != nullptr ? problem.packed_b->dtype() : problem.b.dtype;
  const DType sum_type = SumType(problem.a.dtype, b_type, problem.k, problem.wide_sums);
  const DType c_type = problem.delivery == Delivery::kRounded ? DType::kBF16 : sum_type;
  problem.c_row_stride = problem.n * SizeOf(c_type);
  Gemm product;
  const Status status = product.Prepare(problem, target, options);
  EXPECT_EQ(status.message(), "");
  if (!status.ok()) return {};
  EXPECT_EQ(product.sum_type(), sum_type);

  const int64_t count = problem.batches * problem.m * problem.n;
  std::vector<double> sums(count);
  if (problem.delivery != Delivery::kRounded) {
    EXPECT_EQ(product.writes_output(), problem.delivery == Delivery::kDirect);
  }
  if (product.writes_output()) {
    const GuardedBytes c(count * SizeOf(c_type), true);
    product.Run([&](int64_t batch) {
      Operands operands = locate(batch);
      operands.c = c.data() + batch * problem.m * problem.c_row_stride;
      return operands;
    });
    ReadSums(c_type, c.data(), count, sums.data());
    return sums;
  }

  std::vector<int> deliveries(count);
  product.Run(locate, [&](const Block& block) {
    ASSERT_TRUE(block.worker < product.workers() && block.rows <= product.max_block_rows() &&
                block.columns <= product.max_block_columns());
    ASSERT_TRUE(problem.delivery != Delivery::kWholeRows || block.columns == problem.n);
    for (int64_t r = 0; r < block.rows; ++r) {
      const int64_t at =
          (block.batch * problem.m + block.first_row + r) * problem.n + block.first_column;
      std::byte* row = block.sums + r * block.row_stride;
      ReadSums(sum_type, row, block.columns, sums.data() + at);
      std::memset(row, 0xFF, block.columns * SizeOf(sum_type));
      for (int64_t j = 0; j < block.columns; ++j) ++deliveries[at + j];
    }
  });
  EXPECT_EQ(std::ranges::count(deliveries, 1), count);
  return sums;
}

}  // namespace lanewise::gemm
