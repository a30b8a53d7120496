// What the engine decides or refuses before it multiplies anything.

#include <cstdint>
#include <optional>

#include "gtest/gtest.h"
#include "runtime/gemm/gemm.h"

namespace lanewise::gemm {
namespace {

using enum DType;

TEST(SumTypeTest, FollowsTheOperandsAndK) {
  EXPECT_EQ(SumType(kBF16, kF16, 1), kF32);
  EXPECT_EQ(SumType(kI8, kF64, 1), kF64);
  EXPECT_EQ(SumType(kF32, kI64, 1), kF32);
  EXPECT_EQ(SumType(kU8, kI8, 65793), kI32);
  EXPECT_EQ(SumType(kU8, kI8, 65794), kI64);
  EXPECT_EQ(SumType(kI8, kI8, 131071), kI32);
  EXPECT_EQ(SumType(kI8, kI8, 131072), kI64);
  EXPECT_EQ(SumType(kBool, kI8, 1), kI64);
}

Status Prepare(const Problem& problem) { return Gemm().Prepare(problem, SupportedTargets()[0]); }

TEST(PrepareTest, RefusesWhatItCannotDo) {
  EXPECT_EQ(Prepare({.m = -1}).code(), StatusCode::kInvalidValue);
  EXPECT_EQ(Prepare({.m = int64_t{1} << 39, .n = int64_t{1} << 39}).code(),
            StatusCode::kInvalidValue);
  const PackedMatrix empty;
  EXPECT_EQ(Prepare({.m = 1, .n = 2, .k = 3, .packed_b = &empty}).message(),
            "the packed matrix has K = 0 and N = 0, but the product has K = 3 and N = 2");
}

TEST(PrepareTest, ReportsLackOfMemory) {
  const int64_t huge = (int64_t{1} << 40) - 1;
  EXPECT_EQ(Prepare({.m = 96, .n = huge, .k = 1, .delivery = Delivery::kWholeRows}).code(),
            StatusCode::kOutOfMemory);
  PackedMatrix packed;
  const float one = 1;
  EXPECT_EQ(Pack(&one, {}, huge, huge, SupportedTargets()[0], packed).code(),
            StatusCode::kOutOfMemory);
}

TEST(VariantTest, IsFoundByName) {
  std::optional<Variant> variant;
  EXPECT_TRUE(FindVariant("streaming", variant).ok());
  EXPECT_EQ(variant, Variant::kStreaming);
  EXPECT_EQ(FindVariant("fast", variant).message(),
            "a matrix product has no variant 'fast'; it has packed, small, streaming");
}

TEST(VariantTest, FollowsTheShapeUnlessForced) {
  const auto chosen = [](int64_t m, int64_t size, std::optional<Variant> forced = std::nullopt) {
    const Layout dense = {kF32, 4 * size, 4};
    Gemm product;
    const Problem problem = {.m = m, .n = size, .k = size, .a = dense, .b = dense};
    EXPECT_TRUE(product.Prepare(problem, SupportedTargets()[0], {forced}).ok());
    return product.variant();
  };
  EXPECT_EQ(chosen(8, 8), Variant::kSmall);
  Gemm dot;  // The tiles would add its products in one chain.
  const Problem vectors = {.m = 1, .n = 1, .k = 999, .a = {kF32, 0, 4}, .b = {kF32, 4, 0}};
  ASSERT_TRUE(dot.Prepare(vectors, SupportedTargets()[0]).ok());
  EXPECT_EQ(dot.variant(), Variant::kStreaming);
  EXPECT_EQ(chosen(8, 4096), Variant::kStreaming);
  EXPECT_EQ(chosen(512, 4096), Variant::kPacked);
  for (const Variant forced : {Variant::kPacked, Variant::kSmall, Variant::kStreaming}) {
    EXPECT_EQ(chosen(40, 40, forced), forced);
  }
}

}  // namespace
}  // namespace lanewise::gemm
