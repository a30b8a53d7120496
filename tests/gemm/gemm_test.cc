#include "runtime/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "tests/gemm/testing.h"

namespace lanewise::gemm {
namespace {

using enum DType;
using Sums = std::vector<double>;

constexpr std::optional<Variant> kVariants[] = {std::nullopt, Variant::kPacked, Variant::kSmall,
                                                Variant::kStreaming};
constexpr Delivery kDeliveries[] = {Delivery::kBlocks, Delivery::kWholeRows, Delivery::kDirect};

class GemmTest : public testing::TestWithParam<Target> {
 protected:
  static PackedMatrix Packed(const Matrix& b, const Target& target = GetParam()) {
    PackedMatrix packed;
    EXPECT_EQ(Pack(b.data(), b.layout(), b.rows(), b.columns(), target, packed).message(), "");
    return packed;
  }

  // Runs every variant on B as it is and packed, taking turns with the ways to deliver.
  void ExpectProduct(const Matrix& a, const Matrix& b, const Sums& expected) {
    const PackedMatrix packed = Packed(b);
    for (const PackedMatrix* weights : {static_cast<const PackedMatrix*>(nullptr), &packed}) {
      for (const std::optional<Variant> variant : kVariants) {
        Problem problem = ProblemOf(a, b, kDeliveries[++turn_ % 3]);
        problem.packed_b = weights;
        PretendThreads threads(1 + turn_ % 5);
        ASSERT_EQ(Multiply(problem, GetParam(), {variant, &threads}, a, b), expected)
            << Name(a.layout().dtype) << " by " << Name(b.layout().dtype) << ", " << problem.m
            << "x" << problem.n << "x" << problem.k << ", A strides " << problem.a.row_stride << " "
            << problem.a.column_stride << ", B strides " << problem.b.row_stride << " "
            << problem.b.column_stride << (weights ? " (packed), " : ", ")
            << (variant ? Name(*variant) : "default") << ", turn " << turn_;
      }
    }
  }

  void ExpectExact(DType a_type, DType b_type, int64_t m, int64_t n, int64_t k,
                   Order a_order = Order::kRows, Order b_order = Order::kRows) {
    const bool at_end = random_() % 4 != 0;
    Matrix a(a_type, m, k, a_order, at_end), b(b_type, k, n, b_order, at_end);
    ExpectProduct(a, b, Reference(a.FillWithIntegers(random_()), b.FillWithIntegers(random_())));
  }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  Order AnyOrder() { return static_cast<Order>(Below(kOrderCount)); }
  static int64_t Lanes() { return GetParam().vector_bytes / 4; }

 private:
  int turn_ = 0;
  std::mt19937 random_;
};

constexpr std::pair<DType, DType> kMainTypes[] = {
    {kF32, kF32}, {kBF16, kBF16}, {kF32, kBF16}, {kF16, kF16}, {kF64, kF64},
    {kU8, kI8},   {kI8, kI8},     {kU8, kU8},    {kI8, kU8},   {kF32, kI8}};

TEST_P(GemmTest, EveryPairOfTypes) {
  for (size_t a = 0; a < kDTypeCount; ++a) {
    for (size_t b = 0; b < kDTypeCount; ++b) {
      ExpectExact(static_cast<DType>(a), static_cast<DType>(b), 3, 9, 11, AnyOrder(), AnyOrder());
    }
  }
}

TEST_P(GemmTest, EveryTileShape) {
  for (const auto& [a, b] : {std::pair{kF32, kF32}, {kBF16, kBF16}, {kF64, kF64}, {kI8, kI8}}) {
    const int64_t lanes = a == kF64 ? Lanes() / 2 : Lanes();
    for (int64_t m = 1; m <= 7; ++m) {
      for (int64_t vectors = 1; vectors <= 5; ++vectors) {
        ExpectExact(a, b, m, vectors * lanes - Below(2), 1 + Below(9));
      }
    }
  }
}

TEST_P(GemmTest, EveryOrderOfEachOperand) {
  for (const auto& [a, b] : kMainTypes) {
    for (int order = 0; order < kOrderCount; ++order) {
      ExpectExact(a, b, 1 + Below(9), 4 * Lanes() + Below(9), 17 + Below(8),
                  static_cast<Order>((order + 1) % kOrderCount), static_cast<Order>(order));
    }
  }
}

TEST_P(GemmTest, SeveralBlocksOfK) {
  for (const auto& [a, b] : kMainTypes) {
    const int64_t k = 2048 / std::min<int64_t>(SizeOf(a), 4) + 1 + Below(40);
    ExpectExact(a, b, 2, 9, k, Order::kColumns, Order::kRows);
    ExpectExact(a, b, 2, 9, k, Order::kRows, Order::kColumns);
  }
  ExpectExact(kF32, kF32, 2, 4 * Lanes() + 1, 1024, Order::kRows, Order::kColumns);
  ExpectExact(kF32, kF32, 2, 9, 4099, Order::kRows, Order::kColumns);
  ExpectExact(kI8, kI8, 2, 2, 16387, Order::kRows, Order::kColumns);
}

TEST_P(GemmTest, SeveralBlocksOfRowsAndColumns) {
  ExpectExact(kF32, kF32, 131, 150, 3, Order::kColumns);
  ExpectExact(kI8, kI8, 3, 5003, 5);
  ExpectExact(kF32, kF32, 203, 2, 131);
  ExpectExact(kF32, kF32, 3, 2, 12001);
  ExpectExact(kI8, kI8, 67, 2, 131);
}

// Here sides trade places, dot products stay in registers, and a transposed A is read in place.
TEST_P(GemmTest, ThinShapes) {
  const std::array<int64_t, 8> sizes = {1, 1, 2, 3, 5, 7, 11, 2 * Lanes() + 21};
  const std::array<int64_t, 6> depths = {1, 2, 6, Lanes() + 3, 140, 9 * Lanes()};
  for (const auto& [a, b] : kMainTypes) {
    for (int i = 0; i < (a == kF32 && b == kF32 ? 60 : 10); ++i) {
      const auto order = [&] { return i % 4 == 0 ? AnyOrder() : static_cast<Order>(Below(2)); };
      ExpectExact(a, b, sizes[Below(8)], sizes[Below(8)], depths[Below(6)], order(), order());
    }
  }
  ExpectExact(kF32, kF32, 256, 2 * Lanes(), 9, Order::kColumns);
  ExpectExact(kF32, kF32, 3, 35, 35 * Lanes() + 1, Order::kRows, Order::kColumns);
}

TEST_P(GemmTest, ThreadsShareManyTinyProductsAndKeepTheBits) {
  for (const auto& [m, n, k] :
       {std::array<int64_t, 3>{3, 3, 3}, {2, 5, 70}, {19, 1, 37}, {19, 2, 140}}) {
    for (const Order order : {Order::kRows, Order::kColumns}) {
      Matrix a(kF32, m, k, order), b(kF32, k, n, m == 3 ? order : Order::kColumns),
          negated(kF32, m, k, order);
      a.FillWithFractions(1);
      b.FillWithFractions(2);
      negated.Fill([&](int64_t i, int64_t j) { return -a.at(i, j); });
      const Sums one = Multiply(ProblemOf(a, b), GetParam(), {}, a, b);
      Problem problem = ProblemOf(a, b);
      problem.batches = 1 + 40000 / (k + 8);
      Sums expected;
      for (int64_t i = 0; i < problem.batches * m * n; ++i) {
        expected.push_back(one[i % (m * n)] * (i / (m * n) % 3 == 0 ? -1 : 1));
      }
      const auto locate = [&](int64_t i) {
        return Operands{(i % 3 == 0 ? negated : a).data(), b.data()};
      };
      for (const Delivery delivery : {Delivery::kWholeRows, Delivery::kDirect}) {
        problem.delivery = delivery;
        PretendThreads three(3);
        Gemm product;
        ASSERT_TRUE(product.Prepare(problem, GetParam(), {.executor = &three}).ok());
        EXPECT_GT(product.workers(), 1);
        EXPECT_TRUE(Multiply(problem, GetParam(), {.executor = &three}, locate) == expected)
            << m << "x" << n << "x" << k;
      }
    }
  }
}

TEST_P(GemmTest, ShapesLargerThanTheCaches) {
  if (std::getenv("QEMU_CPU") != nullptr) GTEST_SKIP() << "too slow to emulate";
  ExpectExact(kF32, kF32, 301, 333, 515);
  ExpectExact(kI8, kI8, 299, 2100, 21, Order::kColumns, Order::kColumns);
  ExpectExact(kBF16, kBF16, 19, 517, 1031, Order::kRows, Order::kColumns);
  ExpectExact(kF64, kF32, 5, 4500, 131);
  ExpectExact(kU8, kU8, 2500, 3, 300);
}

TEST_P(GemmTest, EveryEdgeOfAmxSquares) {
  if (!GetParam().amx) GTEST_SKIP() << "only AMX has squares";
  const std::array<int64_t, 10> sizes = {1, 5, 15, 16, 17, 32, 48, 61, 97, 288};
  const std::array<int64_t, 7> words = {9, 16, 17, 48, 79, 160, 1040};
  for (const auto& [a, b] : kMainTypes) {
    for (int i = 0; i < 120 && SizeOf(a) < 4 && a != kF16; ++i) {
      const auto order = [&] { return i % 4 == 0 ? AnyOrder() : static_cast<Order>(Below(2)); };
      const int64_t k = words[Below(7)] * 4 / SizeOf(a) - (i % 3 == 0 ? Below(4) : 0);
      const int64_t m = sizes[Below(k > 2000 ? 8 : 10)];
      ExpectExact(a, b, m, sizes[Below(10)], k, order(), order());
      ASSERT_FALSE(HasFatalFailure());
    }
  }
  ExpectExact(kU8, kI8, 40, 2500, 4200, Order::kRows, Order::kColumns);
}

TEST_P(GemmTest, EmptySizes) {
  for (const DType type : {kF32, kBF16, kI8}) {
    for (int zeros = 1; zeros < 8; ++zeros) {
      ExpectExact(type, type, zeros & 1 ? 0 : 7, zeros & 2 ? 0 : 70, zeros & 4 ? 0 : 5);
    }
  }
}

TEST_P(GemmTest, EmptyRowsStillReachAWholeRowEpilogue) {
  Gemm product;
  ASSERT_TRUE(product.Prepare({.m = 5, .k = 3, .delivery = Delivery::kWholeRows}, GetParam()).ok());
  const float zero = 0;
  int64_t rows = 0;
  product.Run([&](int64_t) { return Operands{&zero}; },
              [&](const Block& block) { rows += block.rows; });
  EXPECT_EQ(rows, 5);
}

TEST_P(GemmTest, Batches) {
  constexpr int64_t kBatches = 3, kM = 5, kN = 70, kK = 9;
  for (const auto& [a_type, b_type] : {std::pair{kF32, kBF16}, {kI8, kI8}, {kF32, kF32}}) {
    for (const bool shared : {false, true}) {
      std::vector<std::unique_ptr<Matrix>> a, b;
      Sums expected;
      for (int i = 0; i < kBatches; ++i) {
        a.push_back(std::make_unique<Matrix>(a_type, kM, kK));
        b.push_back(std::make_unique<Matrix>(b_type, kK, kN));
        const Sums c = Reference(a[i]->FillWithIntegers(i), b[i]->FillWithIntegers(shared ? 7 : i));
        expected.insert(expected.end(), c.begin(), c.end());
      }
      const auto locate = [&](int64_t i) {
        return Operands{a[i]->data(), b[shared ? 0 : i]->data()};
      };
      for (const std::optional<Variant> variant : kVariants) {
        for (const Delivery delivery : kDeliveries) {
          Problem problem = ProblemOf(*a[0], *b[0], delivery);
          problem.batches = kBatches;
          problem.shared_b = shared;
          EXPECT_EQ(Multiply(problem, GetParam(), {variant}, locate), expected);
        }
      }
    }
  }
}

TEST_P(GemmTest, ThreadsShareTheWorkAndKeepTheBits) {
  // Few rows are shared by columns, even where an epilogue needs them whole, and many by rows.
  std::vector<std::tuple<DType, int64_t, int64_t, Order>> cases = {
      {kF32, 3, 33 * Lanes(), Order::kRows}, {kF32, 110, Lanes() + 1, Order::kColumns}};
  for (const Order order : {Order::kRows, Order::kColumns}) {
    for (const int64_t m : {5, 40, 150}) {
      if (GetParam().amx) cases.emplace_back(kBF16, m, 650, order);
    }
  }
  for (const auto& [type, m, n, order] : cases) {
    Matrix a(type, m, 530), b(type, 530, n, order);
    a.FillWithFractions(1);
    b.FillWithFractions(2);
    PretendThreads one(1), three(3);
    const Sums alone = Multiply(ProblemOf(a, b), GetParam(), {.executor = &one}, a, b);
    for (const Delivery delivery : kDeliveries) {
      const Problem problem = ProblemOf(a, b, delivery);
      Gemm product;
      ASSERT_TRUE(product.Prepare(problem, GetParam(), {.executor = &three}).ok());
      EXPECT_GT(product.workers(), 1);
      Executor* threads = delivery == Delivery::kBlocks ? &DefaultExecutor() : &three;
      EXPECT_EQ(Multiply(problem, GetParam(), {.executor = threads}, a, b), alone);
    }
  }
}

TEST_P(GemmTest, PackedWeightsGiveARowTheSameBitsAloneAndInEveryVariant) {
  for (const auto& [a_type, b_type] : {std::pair{kF32, kF32}, {kBF16, kBF16}, {kF32, kBF16}}) {
    for (const int64_t n : {int64_t{1}, int64_t{3}, int64_t{10}, 4 * Lanes() + 3}) {
      Matrix a(a_type, n <= 10 ? 40 : 7, 1031), b(b_type, 1031, n);
      a.FillWithFractions(3);
      const PackedMatrix packed = Packed(b.FillWithFractions(4));
      Problem problem = ProblemOf(a, b);
      problem.packed_b = &packed;
      const Sums batch = Multiply(problem, GetParam(), {}, a, b);
      EXPECT_NE(batch, Reference(a, b)) << "the sums must round for this test to mean anything";
      problem.m = 1;
      for (const std::optional<Variant> variant : kVariants) {
        EXPECT_EQ(Multiply(problem, GetParam(), {variant}, a, b),
                  Sums(batch.begin(), batch.begin() + n));
      }
    }
  }
}

TEST_P(GemmTest, ReadsWeightsPackedForAnotherTarget) {
  for (const Target& other : SupportedTargets()) {
    for (const auto& [a_type, b_type] : kMainTypes) {
      Matrix a(a_type, GetParam().amx ? 30 : 2, 67), b(b_type, 67, 70);
      const PackedMatrix packed = Packed(b.FillWithIntegers(5), other);
      Problem problem = ProblemOf(a.FillWithIntegers(6), b);
      problem.packed_b = &packed;
      for (const Variant variant : {Variant::kPacked, Variant::kStreaming}) {
        EXPECT_EQ(Multiply(problem, GetParam(), {variant}, a, b), Reference(a, b)) << other.name;
      }
    }
  }
}

auto All(double value) {
  return [value](int64_t, int64_t) { return value; };
}

TEST_P(GemmTest, KnownAnswers) {
  const auto expect_dot = [&](DType a, double x, DType b, double y, int64_t k, double answer) {
    ExpectProduct(Matrix(a, 1, k).Fill(All(x)), Matrix(b, k, 1).Fill(All(y)), {answer});
  };
  expect_dot(kF32, 2, kF32, 3, 1, 6);
  expect_dot(kF32, 1, kF32, 1, 9, 9);
  expect_dot(kF16, 256, kF16, 256, 2, 131072);
  expect_dot(kU8, 255, kI8, 127, 2, 64770);
  expect_dot(kU16, 65535, kU16, 65535, 2, 8589672450);
  expect_dot(kF32, 1 + 0x1p-20, kBF16, 1, 1, 1 + 0x1p-20);  // f32 is never rounded to bf16.
  expect_dot(kF32, 0x1p-140, kF32, 2, 2, 0x1p-138);
  // The longest sum that i32 holds, and the shortest that it does not.
  expect_dot(kU8, 255, kU8, 255, 33025, 2147450625);
  expect_dot(kU8, 255, kU8, 255, 33026, 2147515650);
}

TEST_P(GemmTest, InfinityStaysInItsRowAndColumn) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  for (const DType type : {kF32, kBF16}) {
    for (const Order order : {Order::kRows, Order::kColumns}) {
      for (const int64_t k : {5, 37}) {
        Matrix a(type, 3, k), b(type, k, 4, order);
        a.Fill([](int64_t i, int64_t) { return i == 1 ? kInf : 1; });
        b.Fill([](int64_t, int64_t j) { return j == 1 ? kInf : 1; });
        const auto sum = static_cast<double>(k);
        ExpectProduct(a, b, {sum, kInf, sum, sum, kInf, kInf, kInf, kInf, sum, kInf, sum, sum});
      }
    }
  }
}

// For positive and negative integers of up to 24 bits.
double NearestBF16(double value) {
  const double unit = std::ldexp(1, std::max(std::ilogb(std::abs(value) + 0.5) - 7, 0));
  return std::nearbyint(value / unit) * unit;
}

TEST_P(GemmTest, RoundsToBF16OrLeavesThatToTheEpilogue) {
  const bool can_round = GetParam().name == "AVX3_ZEN4" || GetParam().name == "NEON_BF16";
  for (const auto& [m, n, k] : {std::array<int64_t, 3>{1, 1, 0},
                                {7, Lanes() + 3, 40},
                                {8, Lanes(), 41},
                                {13, 6 * Lanes() + 1, 30},
                                {101, 9 * Lanes(), 22},
                                {40, 11, 100},
                                {2, 9, 2050}}) {
    Matrix a(kBF16, m, k), b(kBF16, k, n);
    const Sums exact = Reference(a.FillWithIntegers(1), b.FillWithIntegers(2));
    Sums rounded = exact;
    std::ranges::transform(exact, rounded.begin(), NearestBF16);
    const PackedMatrix packed = Packed(b);
    for (const std::optional<Variant> variant : kVariants) {
      Problem problem = ProblemOf(a, b, Delivery::kRounded);
      problem.packed_b = variant.has_value() ? nullptr : &packed;
      const bool streams = variant == Variant::kStreaming && k > 0;
      EXPECT_EQ(Multiply(problem, GetParam(), {variant}, a, b),
                can_round && k <= 1024 && !streams ? rounded : exact)
          << m << "x" << n << "x" << k;
    }
  }
}

TEST_P(GemmTest, LeavesRoundingToTheEpilogueWhenSidesTradePlaces) {
  for (const Order order : {Order::kRows, Order::kColumns}) {
    Matrix a(kBF16, 20, 300, order), b(kBF16, 300, 2, Order::kColumns);
    const Sums exact = Reference(a.FillWithIntegers(1), b.FillWithIntegers(2));
    EXPECT_EQ(Multiply(ProblemOf(a, b, Delivery::kRounded), GetParam(), {}, a, b), exact);
  }
}

TEST_P(GemmTest, OneRowHasTheBitsOfSeveralAlongK) {
  for (const DType type : {kF32, kBF16, kF64}) {
    for (const int64_t n : {9, 14, 35}) {  // The last has too many columns for sums in registers.
      Matrix a(type, 3, 64 * Lanes() + 131), b(type, a.columns(), n, Order::kColumns);
      Problem problem = ProblemOf(a.FillWithFractions(1), b.FillWithFractions(2));
      const Sums batch = Multiply(problem, GetParam(), {Variant::kStreaming}, a, b);
      problem.m = 1;  // As threads that share out the rows may leave it.
      EXPECT_EQ(Multiply(problem, GetParam(), {Variant::kStreaming}, a, b),
                Sums(batch.begin(), batch.begin() + n));
    }
  }
}

TEST_P(GemmTest, FewSumsOverManyBlocksOfKHaveTheBitsOfABatch) {
  for (const DType type : {kF32, kF64}) {
    for (const int64_t n : {int64_t{1}, Lanes() / 2, Lanes() - 1, Lanes()}) {
      Matrix a(type, 3, 2049 + Below(3000)), b(type, a.columns(), n);
      Problem problem = ProblemOf(a.FillWithFractions(1), b.FillWithFractions(2));
      const Sums batch = Multiply(problem, GetParam(), {Variant::kPacked}, a, b);
      for (problem.m = 1; problem.m <= 2; ++problem.m) {
        EXPECT_EQ(Multiply(problem, GetParam(), {Variant::kSmall}, a, b),
                  Sums(batch.begin(), batch.begin() + problem.m * n));
        ExpectExact(type, type, problem.m, n, a.columns(), AnyOrder());
      }
    }
  }
}

TEST_P(GemmTest, OneRowOfEveryType) {
  for (const auto& [a, b] : kMainTypes) {
    for (const Order order : {Order::kRows, Order::kColumns}) {
      ExpectExact(a, b, 1, 5 * Lanes() + 1 + Below(3), 35 + Below(40), Order::kRows, order);
    }
  }
}

TEST_P(GemmTest, WideSums) {
  Matrix a(kF32, 1, 2), b(kF32, 2, 1);
  a.Fill([](int64_t, int64_t k) { return k == 0 ? 1 : 0x1p-40; });
  Problem problem = ProblemOf(a, b.Fill(All(1)));
  problem.wide_sums = true;
  EXPECT_EQ(Multiply(problem, GetParam(), {}, a, b), Sums{1 + 0x1p-40});
}

// A target that has AMX is also tested without, as other CPUs run it.
std::vector<Target> TestedTargets() {
  std::vector<Target> targets;
  for (Target target : SupportedTargets()) {
    targets.push_back(target);
    if (std::exchange(target.amx, false)) targets.push_back(target);
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(Targets, GemmTest, testing::ValuesIn(TestedTargets()),
                         [](const auto& info) {
                           return std::string(info.param.name) + (info.param.amx ? "_AMX" : "");
                         });

}  // namespace
}  // namespace lanewise::gemm
