#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "tools/math/accuracy.h"
#include "tools/math/functions.h"

namespace lanewise::math_tools {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

#if defined(__x86_64__)
constexpr size_t kDenseSamples = 40000;
#else
constexpr size_t kDenseSamples = 2000;  // long double is software here, often under an emulator.
#endif

// Every NaN counts as the same one.
uint64_t Bits(double value) { return std::bit_cast<uint64_t>(std::isnan(value) ? kNaN : value); }

// Random arguments, then the edges.
template <class T>
Arguments<T> MixedArguments(Function function, size_t random_count) {
  Arguments<T> all = RandomArguments<T>(function, random_count, /*seed=*/1);
  const Arguments<T> edges = EdgeArguments<T>(function);
  all.x.insert(all.x.end(), edges.x.begin(), edges.x.end());
  all.y.insert(all.y.end(), edges.y.begin(), edges.y.end());
  return all;
}

template <class T>
T ApplyToOne(const Implementation<T>& implementation, Function function, T x, T y) {
  T result;
  implementation.loops[function](&x, &y, &result, 1);
  return result;
}

template <class T>
class MathTest : public testing::Test {};

using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(MathTest, FloatTypes);

TYPED_TEST(MathTest, IsWithinThreeUlp) {
  for (const Function function : kFunctions) {
    std::vector<WorstCase> worst;
    MeasureErrors(function, MixedArguments<TypeParam>(function, kDenseSamples), worst);
    ASSERT_FALSE(worst.empty());
    for (size_t i = 0; i < worst.size(); ++i) {
      EXPECT_LE(worst[i].ulp, kMaxUlp)
          << Name(function) << std::hexfloat << " of " << worst[i].x << ", " << worst[i].y << " on "
          << Implementations<TypeParam>()[i].name;
    }
  }
}

struct KnownAnswer {
  Function function;
  double x;
  double expected;
  double y = 0;
};

// clang-format off
constexpr KnownAnswer kKnownAnswers[] = {
    {kExp, 0, 1}, {kExp, -0.0, 1}, {kExp, 800, kInf}, {kExp, kInf, kInf}, {kExp, -800, 0},
    {kExp, -kInf, 0}, {kExp, kNaN, kNaN},
    {kExpNonPositive, 0, 1}, {kExpNonPositive, -2e5, 0}, {kExpNonPositive, -kInf, 0},
    {kExpNonPositive, kNaN, kNaN},
    {kExpm1, 0, 0}, {kExpm1, -0.0, -0.0}, {kExpm1, kInf, kInf}, {kExpm1, -kInf, -1},
    {kExpm1, kNaN, kNaN},
    {kLog, 1, 0}, {kLog, 0, -kInf}, {kLog, -0.0, -kInf}, {kLog, -1, kNaN}, {kLog, kInf, kInf},
    {kLog, -kInf, kNaN}, {kLog, kNaN, kNaN},
    {kLog1p, 0, 0}, {kLog1p, -0.0, -0.0}, {kLog1p, -1, -kInf}, {kLog1p, -2, kNaN},
    {kLog1p, kInf, kInf}, {kLog1p, kNaN, kNaN},
    {kTanh, 0, 0}, {kTanh, -0.0, -0.0}, {kTanh, kInf, 1}, {kTanh, -kInf, -1}, {kTanh, kNaN, kNaN},
    {kErf, 0, 0}, {kErf, -0.0, -0.0}, {kErf, kInf, 1}, {kErf, -kInf, -1}, {kErf, kNaN, kNaN},
    {kErfc, 0, 1}, {kErfc, -0.0, 1}, {kErfc, kInf, 0}, {kErfc, -kInf, 2}, {kErfc, kNaN, kNaN},
    {kNormalCdf, 0, 0.5}, {kNormalCdf, kInf, 1}, {kNormalCdf, -kInf, 0}, {kNormalCdf, kNaN, kNaN},
    {kSin, 0, 0}, {kSin, -0.0, -0.0}, {kSin, kInf, kNaN}, {kSin, -kInf, kNaN}, {kSin, kNaN, kNaN},
    {kCos, 0, 1}, {kCos, -0.0, 1}, {kCos, kInf, kNaN}, {kCos, -kInf, kNaN}, {kCos, kNaN, kNaN},
    {kPow, kNaN, 1, 0}, {kPow, 0, 1, 0}, {kPow, kInf, 1, -0.0}, {kPow, 1, 1, kNaN},
    {kPow, -1, 1, kInf}, {kPow, -1, 1, -kInf}, {kPow, -1, kNaN, kNaN}, {kPow, -2, kNaN, 0.5},
    {kPow, 0, kInf, -1}, {kPow, -0.0, -kInf, -3}, {kPow, -0.0, kInf, -2}, {kPow, -0.0, -0.0, 3},
    {kPow, -0.0, 0, 0.5}, {kPow, 0.5, 0, kInf}, {kPow, 0.5, kInf, -kInf}, {kPow, -2, kInf, kInf},
    {kPow, -kInf, -kInf, 3}, {kPow, -kInf, -0.0, -3}, {kPow, -kInf, kInf, 0.5},
    {kPow, kInf, 0, -0.5}, {kPow, -2, -8, 3}, {kPow, 2, 0x1p-140, -140}, {kPow, 4, 2, 0.5}};
// clang-format on

TYPED_TEST(MathTest, GivesExactSpecialValues) {
  for (const auto& implementation : Implementations<TypeParam>()) {
    for (const auto& [function, x, expected, y] : kKnownAnswers) {
      const TypeParam actual = ApplyToOne<TypeParam>(implementation, function, x, y);
      EXPECT_EQ(Bits(actual), Bits(expected)) << Name(function) << " of " << x << ", " << y
                                              << " is " << actual << " on " << implementation.name;
    }
  }
}

TYPED_TEST(MathTest, ALaneIgnoresItsNeighbors) {
  for (const Function function : kFunctions) {
    const auto arguments = RandomArguments<TypeParam>(function, 200, /*seed=*/2);
    for (const auto& implementation : Implementations<TypeParam>()) {
      const auto together = Apply(implementation, function, arguments);
      for (size_t i = 0; i < together.size(); ++i) {
        const auto alone = ApplyToOne(implementation, function, arguments.x[i], arguments.y[i]);
        ASSERT_EQ(Bits(together[i]), Bits(alone))
            << Name(function) << " of " << arguments.x[i] << " on " << implementation.name;
      }
    }
  }
}

TYPED_TEST(MathTest, ExpNonPositiveHasTheBitsOfExp) {
  const auto arguments = MixedArguments<TypeParam>(kExpNonPositive, kDenseSamples);
  for (const auto& implementation : Implementations<TypeParam>()) {
    EXPECT_TRUE(std::ranges::equal(Apply(implementation, kExpNonPositive, arguments),
                                   Apply(implementation, kExp, arguments), {}, Bits, Bits))
        << implementation.name;
  }
}

// An underflow costs a microcode assist on many CPUs, and masked softmax is full of these values.
TYPED_TEST(MathTest, MaskedValuesDoNotUnderflow) {
  for (const auto& implementation : Implementations<TypeParam>()) {
    for (const Function function : {kExp, kExpNonPositive}) {
      for (const TypeParam x : {0.0, -1e4, -1e9, -3e38, -kInf}) {
        std::feclearexcept(FE_UNDERFLOW);
        ApplyToOne<TypeParam>(implementation, function, x, 0);
        EXPECT_FALSE(std::fetestexcept(FE_UNDERFLOW))
            << Name(function) << " of " << x << " on " << implementation.name;
      }
    }
  }
}

// A change of algorithm or coefficients changes these. Then rerun the sweep in docs/math.md.
constexpr uint32_t kChecksums[kFunctions.size()][2] = {
    {0x8a90b657, 0x8fd7b35c},  // Exp
    {0x034d0eae, 0xbea7fe7d},  // ExpNonPositive
    {0x7ef562fa, 0xb8fa4c14},  // Expm1
    {0x50e40a49, 0x45764f44},  // Log
    {0x7580aa2b, 0xb742265c},  // Log1p
    {0xbf66fecc, 0xd4a2941a},  // Tanh
    {0x41095508, 0x61281b62},  // Erf
    {0xebf2479d, 0xf1a53620},  // Erfc
    {0x506913a2, 0xe36257c2},  // NormalCdf
    {0xbf9d7f85, 0x41ac9ae9},  // Sin
    {0xf7c1602a, 0xa5f6edab},  // Cos
    {0xdecfc7aa, 0x115e0daa},  // Pow
};

// FNV-1a over the results' bytes.
template <class T>
uint32_t Checksum(const std::vector<T>& values) {
  uint32_t hash = 0x811c9dc5;
  for (const T value : values) {
    for (int shift = 0; shift < 64; shift += 8) {
      hash = (hash ^ static_cast<uint8_t>(Bits(value) >> shift)) * 0x01000193;
    }
  }
  return hash;
}

TYPED_TEST(MathTest, EveryTargetWithFmaGivesTheSameBits) {
  if (!Implementations<TypeParam>().front().has_fma) GTEST_SKIP() << "This CPU has no FMA.";
  for (const Function function : kFunctions) {
    const auto arguments = MixedArguments<TypeParam>(function, 8000);
    for (const auto& implementation : Implementations<TypeParam>()) {
      if (!implementation.has_fma) continue;
      const uint32_t checksum = Checksum(Apply(implementation, function, arguments));
      EXPECT_EQ(checksum, kChecksums[function][sizeof(TypeParam) == 8])
          << Name(function) << ' ' << kTypeName<TypeParam> << " gives 0x" << std::hex << checksum
          << " on " << implementation.name;
    }
  }
}

TEST(UlpErrorTest, MeasuresInTheSpacingAtTheExactValue) {
  EXPECT_EQ(UlpError(1.0f, 1 + 0x1p-21), 4);
  EXPECT_EQ(UlpError(1.0f, 1 - 0x1p-21), 8);
  EXPECT_EQ(UlpError(0.0f, 0x1p-147), 4);
  EXPECT_EQ(UlpError(1.0, 1 + 0x1p-54L), 0.25);
  EXPECT_EQ(UlpError(std::numeric_limits<float>::max(), kInf), 1);
  EXPECT_EQ(UlpError<float>(kInf, 1e300), 0);
  EXPECT_EQ(UlpError(0.0f, -0.0), kInf);
  EXPECT_EQ(UlpError(0.0f, kNaN), kInf);
  EXPECT_EQ(UlpError<float>(kNaN, 0), kInf);
}

}  // namespace
}  // namespace lanewise::math_tools
