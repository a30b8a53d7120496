// The exact and unordered modes of `sum`, and the growth of the default mode's error.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "harness/exact_sum.h"
#include "harness/random.h"
#include "runtime/scalar.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

using harness::Random;

LANEWISE_TEST_ON_EACH_TARGET(Sums);

// Both the kernel and the harness's own exact sum give `expected`.
template <class T>
void ExpectExactSum(std::string_view target, const std::vector<T>& x, T expected) {
  harness::ExactSum<T> independent;
  for (const T term : x) independent.Add(term);
  T total = 77;
  ASSERT_TRUE(IsOk(CallWith({target}, "sum_exact", View(x), Single(total))));
  for (const T actual : {independent.Result(), total}) {
    EXPECT_TRUE(actual == expected || (std::isnan(actual) && std::isnan(expected)))
        << testing::PrintToString(x) << " gave " << total << " in the kernel and "
        << independent.Result() << " in the harness, not " << expected;
  }
}

template <class T>
void Shuffle(std::vector<T>& x, Random& random) {
  for (int64_t i = std::ssize(x) - 1; i > 0; --i) std::swap(x[i], x[random.Between(0, i)]);
}

// Of either sign, with an exponent in [least, most].
template <class T>
T Term(int least, int most, Random& random) {
  return static_cast<T>(
      std::ldexp(1.99 * random.Unit() - 0.995, static_cast<int>(random.Between(least, most))));
}

template <class T>
void ExpectWrittenOutSums(std::string_view target) {
  using Limits = std::numeric_limits<T>;
  constexpr T kMax = Limits::max();
  constexpr T kInf = Limits::infinity();
  constexpr T kNan = Limits::quiet_NaN();
  constexpr T kTiny = Limits::denorm_min();
  constexpr T kUlp = Limits::epsilon();
  const T half_top_ulp = (kMax - std::nextafter(kMax, T{0})) / 2;
  const std::vector<std::pair<std::vector<T>, T>> sums = {
      {{}, 0},
      {{1e30F, 1, -1e30F}, 1},
      {{1, kUlp / 2}, 1},  // Ties go to even,
      {{1 + kUlp, kUlp / 2}, 1 + 2 * kUlp},
      {{1, kUlp / 2, kTiny}, 1 + kUlp},  // unless the least of terms breaks them.
      {{-1 - kUlp, -kUlp / 2, kTiny}, -1 - kUlp},
      {{kMax, kMax, -kMax}, kMax},
      {{kMax, kMax, kTiny, -kMax, -kMax}, kTiny},
      {{kMax, half_top_ulp}, kInf},
      {{kMax, half_top_ulp, -kTiny}, kMax},
      {{-kMax, -kMax}, -kInf},
      {{kTiny, kTiny, kTiny}, 3 * kTiny},
      {{Limits::min(), -kTiny}, Limits::min() - kTiny},
      {{-kMax, -kMax, kInf}, kInf},
      {{kInf, 1, -kInf}, kNan},
      {{1, kNan, kInf}, kNan},
  };
  Random random(0);
  for (const auto& [terms, expected] : sums) {
    ExpectExactSum(target, terms, expected);
    // The same terms, scattered among others that cancel.
    for (const auto& [least, most] : {std::pair(0, 0), std::pair(-30, 30),
                                      std::pair(Limits::min_exponent - 20, Limits::max_exponent)}) {
      std::vector<T> x = terms;
      for (int64_t pairs = random.Between(1, 1500); pairs > 0; --pairs) {
        const T term = Term<T>(least, most, random);
        x.insert(x.end(), {term, -term});
      }
      Shuffle(x, random);
      ExpectExactSum(target, x, expected);
    }
  }
}

template <class T>
void ExpectRandomSums(std::string_view target) {
  using Limits = std::numeric_limits<T>;
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    const int most = static_cast<int>(
        random.Pick(std::array<int64_t, 4>{0, Limits::min_exponent, Limits::max_exponent - 4,
                                           random.Between(Limits::min_exponent, 100)}));
    const int least = most - random.Pick(std::array{0, 10, 25, 45, 70, 200});
    std::vector<T> x(round < 2 ? 100'000 : random.Between(1, 3000));
    harness::ExactSum<T> sum;
    for (T& term : x) {
      term = Term<T>(least, most, random);
      if (round % 3 == 0) term = std::abs(term) / 4096;  // Carries pile up.
      sum.Add(term);
    }
    // Taking off the rounded sum leaves only the bits that an inexact sum loses.
    for (int peeled = 0; peeled < 3; ++peeled) {
      ExpectExactSum(target, x, sum.Result());
      x.push_back(-sum.Result());
      sum.Add(x.back());
    }
  }
}

TEST_P(Sums, ExactOnWrittenOutCases) {
  ExpectWrittenOutSums<float>(GetParam());
  ExpectWrittenOutSums<double>(GetParam());
}

TEST_P(Sums, ExactOnIllConditionedData) {
  ExpectRandomSums<float>(GetParam());
  ExpectRandomSums<double>(GetParam());
}

// Every finite value of a 16-bit type, but for the negative of one, which is then their sum.
template <class T>
void ExpectAllButOneToCancel(std::string_view target) {
  Random random(16);
  for (const uint16_t kept : {0x0001, 0x83FF, 0x3C01, 0x7BFF}) {
    std::vector<T> x;
    for (int bits = 0; bits <= 0xFFFF; ++bits) {
      const T term = {static_cast<uint16_t>(bits)};
      if (std::isfinite(Scalars::Widen(term)) && bits != (kept ^ 0x8000)) x.push_back(term);
    }
    for (const bool shuffled : {false, true}) {
      if (shuffled) Shuffle(x, random);
      float total = 77;
      ASSERT_TRUE(IsOk(CallWith({target}, "sum_exact", View(std::as_const(x)), Single(total))));
      EXPECT_EQ(total, Scalars::Widen(T{kept})) << kept << (shuffled ? ", shuffled" : "");
    }
  }
}

TEST_P(Sums, ExactOnEverySixteenBitValue) {
  ExpectAllButOneToCancel<F16>(GetParam());
  ExpectAllButOneToCancel<BF16>(GetParam());
}

// Equal terms make rounding errors add up. In order, this sum would be wrong by a hundredth.
TEST_P(Sums, ErrorStaysSmallOnLongAxes) {
  constexpr int64_t kTerms = 1 << 20;
  constexpr double kExact = kTerms * double{0.1F};
  const std::vector<float> x(kTerms, 0.1F);
  float total = 0;
  Run("sum", View(x), Single(total));
  EXPECT_NEAR(total, kExact, kExact * 1e-5);
  std::array<float, 8> totals{};
  Run("column_sum", View(x.data(), {kTerms / 8, 8}), View(totals));
  for (const float each : totals) EXPECT_NEAR(each, kExact / 8, kExact / 8 * 1e-5);
}

// Small integers add up exactly in any order, so a lost update shows.
TEST_P(Sums, UnorderedLosesNothingAmongThreads) {
  constexpr int kThreads = 4;
  const int calls = Depth() == 0 ? 2'000 : 50'000;
  for (const std::string_view variant : {"", "atomic", "locked"}) {
    if (variant == "atomic" && !CpuCapabilities().atomic_64) continue;
    double total = 0.5;
    std::vector<std::thread> threads;
    for (int thread = 1; thread <= kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        const std::vector<float> small(3, static_cast<float>(thread));
        const std::vector<float> large(300'000, static_cast<float>(thread));
        for (int call = 0; call <= calls; ++call) {
          ASSERT_TRUE(IsOk(CallWith({GetParam(), variant}, "sum_unordered",
                                    View(call == calls / 2 ? large : small), Single(total))));
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(total, 0.5 + (1 + 2 + 3 + 4) * (3.0 * calls + 300'000)) << variant;
  }
}

}  // namespace
}  // namespace lanewise::test
