// `accumulate` on every f16 value, against a scalar add and a rounding that share no code with it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "harness/random.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

constexpr int kValues = 1 << 16;
constexpr uint16_t kSign = 0x8000;
constexpr uint16_t kInfinity = 0x7C00;

// The magnitude of each encoding up to infinity's, which stands at 2^16 so that rounding can reach
// it.
const std::vector<float>& Magnitudes() {
  static const std::vector<float> magnitudes = [] {
    std::vector<float> all;
    for (int bits = 0; bits <= kInfinity; ++bits) {
      const int significand = bits < 1024 ? bits : 1024 + bits % 1024;
      all.push_back(std::ldexp(static_cast<float>(significand), std::max(bits / 1024, 1) - 25));
    }
    return all;
  }();
  return magnitudes;
}

bool IsNan(uint16_t bits) { return (bits & ~kSign) > kInfinity; }

float Decode(uint16_t bits) {
  if (IsNan(bits)) return std::numeric_limits<float>::quiet_NaN();
  const int rest = bits & ~kSign;
  const float size =
      rest == kInfinity ? std::numeric_limits<float>::infinity() : Magnitudes()[rest];
  return bits >= kSign ? -size : size;
}

// The nearest encoding, and of two the even one.
uint16_t Encode(float value) {
  if (std::isnan(value)) return kInfinity + 1;
  const std::vector<float>& magnitudes = Magnitudes();
  const float size = std::min(std::abs(value), magnitudes.back());
  auto bits = std::ranges::lower_bound(magnitudes, size) - magnitudes.begin();
  if (bits > 0) {
    const float middle = (magnitudes[bits - 1] + magnitudes[bits]) / 2;
    if (size < middle || (size == middle && bits % 2 == 1)) --bits;
  }
  return static_cast<uint16_t>(bits | (std::signbit(value) ? kSign : 0));
}

// What to add to `bits`: zero, or enough to reach a tie, to miss one narrowly, or to land anywhere.
constexpr int kKindsOfAddend = 6;
float Addend(int kind, uint16_t bits, harness::Random& random) {
  const int below = std::min(bits & ~kSign, kInfinity - 1);
  const float half = (Magnitudes()[below + 1] - Magnitudes()[below]) / 2;
  const auto anywhere = static_cast<float>(
      std::ldexp(2 * random.Unit() - 1, static_cast<int>(random.Between(-28, 18))));
  return std::array<float, kKindsOfAddend>{
      -0.0F, half, -half, half * (1 + 0x1p-12F), half * (1 - 0x1p-12F), anywhere}[kind];
}

testing::AssertionResult IsSum(F16 actual, uint16_t bits, float addend) {
  const uint16_t expected = Encode(Decode(bits) + addend);
  if (actual.bits == expected || (IsNan(actual.bits) && IsNan(expected))) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "f16 bits " << bits << " + " << addend << " gave bits "
                                     << actual.bits << ", not " << expected;
}

LANEWISE_TEST_ON_EACH_TARGET(Accumulate);

TEST_P(Accumulate, RoundsEveryF16ToNearestEven) {
  harness::Random random(0);
  for (int kind = 0; kind < kKindsOfAddend; ++kind) {
    std::vector<F16> dst;
    std::vector<float> src;
    for (int bits = 0; bits < kValues; ++bits) {
      dst.push_back({static_cast<uint16_t>(bits)});
      src.push_back(Addend(kind, dst.back().bits, random));
    }
    Run("accumulate", View(dst), View(src));
    for (int bits = 0; bits < kValues; ++bits) ASSERT_TRUE(IsSum(dst[bits], bits, src[bits]));
  }
}

TEST_P(Accumulate, ChangesOnlyABlockOfAVolume) {
  constexpr int64_t kRow = 59;
  constexpr int64_t kPlane = 45 * kRow;
  constexpr int64_t kCorner = 2 * kPlane + 3 * kRow + 5;
  constexpr std::array<int64_t, 3> kBlock = {31, 41, 53};  // Over 65,536 elements.
  constexpr F16 kOutside = {0x1234};
  const auto offset = [&](int64_t i) {
    return kCorner + i / kBlock[2] / kBlock[1] * kPlane + i / kBlock[2] % kBlock[1] * kRow +
           i % kBlock[2];
  };

  harness::Random random(0);
  std::vector<F16> volume(35 * kPlane, kOutside);
  std::vector<float> src(kBlock[0] * kBlock[1] * kBlock[2]);
  for (int i = 0; i < std::ssize(src); ++i) {
    volume[offset(i)].bits = static_cast<uint16_t>(i);
    src[i] = Addend(i % kKindsOfAddend, static_cast<uint16_t>(i), random);
  }
  Run("accumulate", View(&volume[kCorner], kBlock, {kPlane, kRow, 1}), View(src.data(), kBlock));
  for (int i = 0; i < std::ssize(src); ++i) {
    ASSERT_TRUE(IsSum(volume[offset(i)], static_cast<uint16_t>(i), src[i]));
    volume[offset(i)] = kOutside;
  }
  EXPECT_EQ(std::ranges::count(volume, kOutside.bits, &F16::bits), std::ssize(volume));
}

}  // namespace
}  // namespace lanewise::test
