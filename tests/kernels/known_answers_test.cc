// Faults that have shipped in other kernel libraries, each with its answer written out. Those that
// need huge arrays are in huge_test.cc.

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "harness/sample.h"
#include "harness/trial.h"
#include "runtime/driver/memo.h"
#include "runtime/scalar.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatEq;
using testing::FloatNear;
using testing::IsNan;
using Floats = std::vector<float>;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

LANEWISE_TEST_ON_EACH_TARGET(KnownAnswer);

Floats Map(std::string_view target, std::string_view name, const Floats& x) {
  Floats y(x.size(), 77);
  EXPECT_TRUE(IsOk(CallWith({.target = target}, name, View(x), View(y))));
  return y;
}

// The bits of `x` rounded to a 16-bit type.
template <class T>
uint16_t Rounded(std::string_view target, float x) {
  T y{};
  EXPECT_TRUE(IsOk(CallWith({.target = target}, "cast", Single(x), Single(y))));
  return y.bits;
}

TEST_P(KnownAnswer, NoTailIsDropped) {
  const Target* target = nullptr;
  ASSERT_TRUE(IsOk(FindTarget(GetParam(), target)));
  for (int length = 0; length <= 5 * target->vector_bytes; ++length) {
    const Floats x(length, 1);
    Floats y(length);
    Run("probes.scale", View(x), 2.0, View(y));
    ASSERT_EQ(std::ranges::count(y, 2), length);
  }
}

TEST_P(KnownAnswer, DivisionByAScalarIsExactAroundItsMultiples) {
  using Integers = std::vector<int64_t>;
  constexpr int64_t kSmall = int64_t{1} << 20;
  constexpr int64_t kLarge = int64_t{1} << 48;
  Integers divisors = {0, kSmall - 1, kSmall + 1, kLarge - 1, kLarge + 1, INT64_MAX};
  for (int64_t d = 1; d < kLarge; d += 1 + d / 16) divisors.push_back(d);
  for (const int64_t d : Integers(divisors)) divisors.push_back(-d - 1);
  int turn = 0;
  for (const int64_t d : divisors) {
    Integers x = {-1, 0, 1};
    for (const int64_t end : {kSmall, -kSmall, kLarge, -kLarge}) {
      const int64_t multiple = d == 0 ? end : end / d * d;
      x.insert(x.end(), {end, multiple - 1, multiple, multiple + 1});
    }
    Integers q20(x.size()), r20(x.size()), q48(x.size()), r48(x.size());
    std::fesetround(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD}[turn++ % 3]);
    Run("divide_by_scalar", View(std::as_const(x)), d, View(q20), View(r20), View(q48), View(r48));
    std::fesetround(FE_TONEAREST);
    for (size_t i = 0; i < x.size(); ++i) {
      const int64_t small = std::clamp(x[i], -kSmall, kSmall);
      const int64_t large = std::clamp(x[i], -kLarge, kLarge);
      ASSERT_THAT((Integers{q20[i], r20[i], q48[i], r48[i]}),
                  ElementsAre(Scalars::FloorDiv(small, d), Scalars::Mod(small, d),
                              Scalars::FloorDiv(large, d), Scalars::Mod(large, d)))
          << x[i] << " by " << d;
    }
  }
}

TEST_P(KnownAnswer, ARemainderIsRightWhereItsQuotientWouldOverflow) {
  const std::vector<int32_t> x = {INT32_MIN, INT32_MAX};
  std::vector<int32_t> y = {77, 77};
  Run("narrow_remainder", View(x), int64_t{-1}, View(y));
  EXPECT_THAT(y, Each(0));
}

// Each number is repeated, so that one with another plan follows a call that is remembered.
TEST_P(KnownAnswer, ScalarsGiveTheResultsOfI64OnBothSidesOfTheNarrowPlansLimits) {
  const std::vector<int16_t> x = {INT16_MIN, -1, 0, INT16_MAX};
  const std::vector<uint16_t> u = {0, 1, 40000, UINT16_MAX};
  for (const int bits : {0, 15, 16, 28, 31, 32, 40, 15}) {
    const int64_t power = int64_t{1} << bits;
    for (const int64_t k : {power - 1, power, power + 1, -power - 1, -power, 1 - power}) {
      Floats total(4), product(4);
      std::array<bool, 4> is_less = {};
      for (uint32_t call = 0; call <= 2 * kMissesForMemo; ++call) {
        if (call <= kMissesForMemo) {
          Run("add_scalar", View(x), k, View(total), View(is_less));
        } else {
          Run("multiply_by_scalar", View(u), k, View(product));
        }
      }
      for (int i = 0; i < 4; ++i) {
        EXPECT_EQ(total[i], static_cast<float>(x[i] + k - i)) << k;
        EXPECT_EQ(is_less[i], int64_t{x[i]} * 65536 < k) << k;
        EXPECT_EQ(product[i], static_cast<float>(u[i] * k)) << k;
      }
    }
  }
}

TEST_P(KnownAnswer, TheTailDoesNotPolluteAReduction) {
  const Floats ones(9, 1);
  const Floats negative = {-3, -2, -5};
  float result = kNan;
  Run("dot", View(ones), View(ones), Single(result));
  EXPECT_EQ(result, 9);
  Run("max", View(negative), Single(result));
  EXPECT_EQ(result, -2);
}

TEST_P(KnownAnswer, TheTailComputesLikeTheRest) {
  std::vector<harness::Subject> maps;
  for (const Kernel* kernel : Kernels()) {
    if (kernel->plan == "map") ASSERT_TRUE(IsOk(AddSubjects(*kernel, maps)));
  }
  harness::Random random(0);
  harness::TrialRunner runner(0);
  for (const harness::Subject& map : maps) {
    const std::span<const Axis> axes = map.kernel->parameters[map.MainArray()].axes;
    if (map.reference->counted_axes != 0 || axes.empty()) continue;
    harness::Problem one;
    ASSERT_TRUE(IsOk(Sample(map, {.values = harness::Values::kTypical}, random, one)));
    for (size_t number = 0; number < one.inputs.size(); ++number) {
      if (!one.parameter(number).is_array() || one.inputs[number].empty()) continue;
      VisitType(one.dtype(number), [&]<class T>(T) {
        const T tenth = Scalars::Narrow<T>(0.1);
        std::memcpy(one.inputs[number].data(), &tenth, sizeof(T));
      });
    }
    harness::Outputs outputs;
    ASSERT_TRUE(IsOk(runner.Run(Resized(one, axes.back(), 37), {GetParam()}, outputs)))
        << map.Name();
    for (size_t number = 0; number < outputs.size(); ++number) {
      const harness::Bytes& y = outputs[number];
      const int64_t size = y.empty() ? 0 : SizeOf(one.dtype(number));
      EXPECT_TRUE(std::equal(y.begin() + size, y.end(), y.begin())) << map.Name();
    }
  }
}

TEST_P(KnownAnswer, NoVectorWidthIsAssumed) {
  EXPECT_THAT(Map(GetParam(), "softmax", Floats(33, 0)), Each(1.0F / 33));
}

TEST_P(KnownAnswer, NothingIsReadBeyondAProtectedPage) {
  harness::GuardedPages pages;
  ASSERT_TRUE(IsOk(pages.Reserve(1)));
  const std::span page(reinterpret_cast<float*>(pages.bytes().data()), pages.bytes().size() / 4);
  std::ranges::fill(page, 1);
  for (const int64_t stride : {1, 2, 3}) {
    for (int64_t length = 1; length <= 70; ++length) {
      const int64_t reach = (length - 1) * stride;
      for (float* start : {page.data(), &page.back() - reach}) {
        float total = 0;
        Run("sum", View(start, {length}, {stride}), Single(total));
        EXPECT_EQ(total, length);
        const View backwards(start + reach, {length}, {-stride});
        Run("probes.scale", backwards, 1.0, backwards);
      }
    }
  }
  EXPECT_THAT(page, Each(1));
}

TEST_P(KnownAnswer, SoftmaxCoversItsRange) {
  Floats masked(64, -kInf);
  masked.push_back(0);
  Floats expected(64, 0);
  expected.push_back(1);
  EXPECT_EQ(Map(GetParam(), "softmax", masked), expected);
  EXPECT_THAT(Map(GetParam(), "softmax", {-2e5, -2e5}), ElementsAre(0.5, 0.5));
  EXPECT_THAT(Map(GetParam(), "softmax", {kNan, 1}), ElementsAre(IsNan(), IsNan()));
}

TEST_P(KnownAnswer, GeluNeitherOverflowsNorCancels) {
  EXPECT_THAT(Map(GetParam(), "gelu_tanh", {10.5, kInf, -6}),
              ElementsAre(10.5, kInf, FloatNear(-8.44e-11F, 0.005e-11F)));
}

TEST_P(KnownAnswer, SpecialValues) {
  const Floats x = {kNan, 200, 0, -1, -200};
  Floats exp(x.size());
  Floats log(x.size());
  Floats sigmoid(x.size());
  Floats relu(x.size());
  Run("probes.functions", View(x), View(exp), View(log), View(sigmoid), View(relu));
  EXPECT_THAT(exp[0], IsNan());
  EXPECT_EQ(exp[1], kInf);
  EXPECT_EQ(log[2], -kInf);
  EXPECT_THAT(log[3], IsNan());
  EXPECT_EQ(sigmoid[4], 0);
  EXPECT_THAT(relu, ElementsAre(IsNan(), 200, 0, 0, 0));
}

TEST_P(KnownAnswer, F16Rounding) {
  EXPECT_EQ(Rounded<F16>(GetParam(), 0x1p-25F), 0x0000);
  EXPECT_EQ(Rounded<F16>(GetParam(), 0x1.000002p-25F), 0x0001);
  EXPECT_EQ(Rounded<F16>(GetParam(), 65519), 0x7BFF);
  EXPECT_EQ(Rounded<F16>(GetParam(), 65520), 0x7C00);
}

TEST_P(KnownAnswer, Bf16Rounding) {
  EXPECT_EQ(Rounded<BF16>(GetParam(), std::bit_cast<float>(0x3F808000)), 0x3F80);
  EXPECT_EQ(Rounded<BF16>(GetParam(), std::bit_cast<float>(0x3F818000)), 0x3F82);
  EXPECT_GT(Rounded<BF16>(GetParam(), std::bit_cast<float>(0x7F800001)) & 0x7FFF, 0x7F80);
  EXPECT_EQ(Rounded<BF16>(GetParam(), 0x1p-127F), 0x0040);
}

TEST_P(KnownAnswer, F16ProductsAccumulateInF32) {
  const std::vector<F16> x(2, F16{0x5C00});  // 256
  float total = 0;
  Run("dot", View(x), View(x), Single(total));
  EXPECT_EQ(total, 131072);
}

TEST_P(KnownAnswer, VarianceDoesNotCancel) {
  const auto layer_norm = [&](const Floats& x) {
    const Floats weight(x.size(), 1);
    const Floats bias(x.size(), 0);
    Floats y(x.size(), kNan);
    Run("layer_norm", View(x), View(weight), View(bias), View(y));
    return y;
  };
  EXPECT_THAT(layer_norm(Floats(256, 1234)), Each(0));
  EXPECT_THAT(layer_norm({10000, 10001, 10002}),
              ElementsAre(FloatNear(-1.22474F, 1e-5F), 0, FloatNear(1.22474F, 1e-5F)));
}

TEST_P(KnownAnswer, ArgmaxTakesTheFirstNanOrTheFirstOfEquals) {
  const Floats equal(16, 3);
  const Floats nans = {1, kNan, 5, kNan};
  int64_t position = -1;
  Run("argmax", View(equal), Single(position));
  EXPECT_EQ(position, 0);
  Run("argmax", View(nans), Single(position));
  EXPECT_EQ(position, 1);
}

TEST_P(KnownAnswer, ArgmaxKeepsThoseRulesBetweenChunks) {
  constexpr int64_t kApart = 8193;
  for (const float value : {1.0F, kNan}) {
    Floats x(5 * kApart, 0);
    for (int64_t first = 4 * kApart; first >= 0; first -= kApart) {
      x[first] = value;
      int64_t position = -1;
      Run("argmax", View(x), Single(position));
      EXPECT_EQ(position, first);
    }
  }
}

TEST_P(KnownAnswer, IntegerProductsNeitherSaturateNorWrap) {
  const std::vector<uint8_t> a = {255, 255};
  const std::vector<int8_t> b = {127, 127};
  const std::vector<uint16_t> x = {65535, 65535};
  int64_t total = 0;
  Run("probes.byte_dot", View(a), View(b), Single(total));
  EXPECT_EQ(total, 64770);
  Run("probes.integer_squares", View(x), Single(total));
  EXPECT_EQ(total, 8589672450);
}

TEST_P(KnownAnswer, AnOutputIsNotReadFirst) {
  const float two = 2;
  const float three = 3;
  float product = kNan;
  Run("dot", View(&two, {1, 1}), View(&three, {1, 1}), Single(product));
  EXPECT_EQ(product, 6);
}

TEST_P(KnownAnswer, OverlapIsRefused) {
  Floats x = {1, 2, 3, 4};
  const Status status =
      CallWith({.target = GetParam()}, "probes.scale", View(x.data(), {3}), 2.0, View(&x[1], {3}));
  EXPECT_EQ(status.code(), StatusCode::kInvalidValue);
  EXPECT_THAT(status.message(), testing::HasSubstr("overlap"));
  EXPECT_THAT(x, ElementsAre(1, 2, 3, 4));
}

TEST_P(KnownAnswer, AdamsTwoModes) {
  const auto step = [&](std::string_view name) {
    Floats state = {1, 0, 0};
    const float g = 0.5;
    Run(name, Single(state[0]), Single(g), Single(state[1]), Single(state[2]), int64_t{1}, 1e-3,
        0.9, 0.999, 1e-8, 0.1);
    return state;
  };
  EXPECT_THAT(step("adamw"), ElementsAre(FloatEq(0.9989F), FloatEq(0.05F), FloatEq(0.00025F)));
  EXPECT_THAT(step("adam"), ElementsAre(FloatEq(0.999F), FloatEq(0.06F), FloatEq(0.00036F)));
}

TEST_P(KnownAnswer, TheHostsFloatModeIsLeftAlone) {
  EXPECT_THAT(Map(GetParam(), "silu", Floats(3, 0x1p-140F)), Each(0x1p-141F));
  const volatile double tiny = 1e-323;
  EXPECT_NE(tiny * 1.5, 0);
}

template <class T>
void ExpectOnlyPositionsWithin(int64_t size) {
  const int8_t element = 1;
  const View table(&element, {size}, {0});
  for (const int64_t edge : {int64_t{0}, size, int64_t{std::numeric_limits<T>::min()},
                             int64_t{std::numeric_limits<T>::max()}}) {
    for (const uint64_t offset : {-1, 0}) {
      std::vector<T> positions(100);
      std::vector<int8_t> y(100);
      const T position = positions[41] = static_cast<T>(edge + offset);
      EXPECT_EQ(CallWith({}, "probes.pick", table, View(positions), View(y)).ok(),
                std::cmp_greater_equal(position, 0) && std::cmp_less(position, size))
          << +position << " in " << size;
    }
  }
}

TEST(Lookup, PositionsOfEveryTypeAreChecked) {
  for (const int64_t size : {0LL, 1LL, 127LL, 128LL, 200LL, 256LL, 40000LL, 65536LL, 1LL << 32}) {
    ExpectOnlyPositionsWithin<uint8_t>(size);
    ExpectOnlyPositionsWithin<int8_t>(size);
    ExpectOnlyPositionsWithin<uint16_t>(size);
    ExpectOnlyPositionsWithin<int16_t>(size);
    ExpectOnlyPositionsWithin<int32_t>(size);
    ExpectOnlyPositionsWithin<int64_t>(size);
  }
}

// The reference's data keeps to `assume`, so it never has these labels.
TEST_P(KnownAnswer, CrossEntropyOfLabelsThatAreNoClass) {
  const Floats logits(8, 0);
  const std::vector<int64_t> labels = {1, -100, 2, -1};
  const Floats weights(4, 2);
  Floats loss(4);
  Floats gradient(8);
  Run("cross_entropy", View(logits.data(), {4, 2}), View(labels), View(loss));
  EXPECT_THAT(loss, ElementsAre(FloatEq(0.69314718F), 0, IsNan(), IsNan()));
  Run("cross_entropy_grad", View(logits.data(), {4, 2}), View(labels), View(weights),
      View(gradient.data(), {4, 2}));
  EXPECT_THAT(gradient, ElementsAre(1, -1, 0, 0, IsNan(), IsNan(), IsNan(), IsNan()));
}

}  // namespace
}  // namespace lanewise::test
