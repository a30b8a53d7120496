// Cases that random inputs seldom reach in the skeletons' special loops.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "harness/random.h"
#include "runtime/executor.h"
#include "runtime/scalar.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

LANEWISE_TEST_ON_EACH_TARGET(Loops);

// Whole numbers add exactly, so a run that is missed or counted twice shows.
TEST_P(Loops, SumsEveryRunOfASlicedArrayOnce) {
  for (const int64_t width : {16, 50, 200, 1023}) {
    for (const int64_t height : {int64_t{33}, 3 * 8192 / width + 1, 40 * 8192 / width}) {
      std::vector<float> x(height * (width + 3), std::numeric_limits<float>::quiet_NaN());
      float expected = 0;
      for (int64_t i = 0; i < height * width; ++i) {
        expected += x[i / width * (width + 3) + i % width] = static_cast<float>(1 + i % 7);
      }
      float total = 0;
      Run("sum", View(x.data(), {height, width}, {width + 3, 1}), Single(total));
      EXPECT_EQ(total, expected) << height << " by " << width;
    }
  }
}

// Each row is one value, with another in one place. Their bits are those next to zero and infinity.
TEST_P(Loops, FindsExtremesOf16BitFloatsAtEveryEdgeOfTheirRanks) {
  const auto check = [&]<class T>(T /*type*/, int infinity) {
    constexpr int64_t kWidth = 333;
    std::vector<T> edges;
    for (const int magnitude : {0, 1, infinity - 1, infinity, infinity + 1, 0x7FFF}) {
      for (const int sign : {0, 0x8000}) edges.push_back({static_cast<uint16_t>(sign | magnitude)});
    }
    int64_t place = 0;
    for (const T most : edges) {
      for (const T one : edges) {
        std::vector<T> x(kWidth, most);
        place = (place + 37) % kWidth;
        x[place] = one;
        T peak = {}, least = {};
        int64_t position = -1;
        Run("max", View(std::as_const(x)), Single(peak));
        Run("min", View(std::as_const(x)), Single(least));
        Run("argmax", View(std::as_const(x)), Single(position));
        const float a = Scalars::Widen(most), b = Scalars::Widen(one);
        SCOPED_TRACE(testing::Message() << std::hex << one.bits << " among " << most.bits);
        const auto is = [](T found, float wanted) {
          const float value = Scalars::Widen(found);
          return std::isnan(wanted) ? std::isnan(value) : value == wanted;
        };
        EXPECT_TRUE(is(peak, Scalars::Maximum(a, b)));
        EXPECT_TRUE(is(least, Scalars::Minimum(a, b)));
        const auto wins = [&](T element) { return is(element, Scalars::Maximum(a, b)); };
        EXPECT_EQ(position, std::ranges::find_if(x, wins) - x.begin());
      }
    }
  };
  check(F16(), 0x7C00);
  check(BF16(), 0x7F80);
}

TEST_P(Loops, NormalisesOverRunsAlikeForAnyAlignmentAndThreads) {
  constexpr int64_t kBatch = 700, kChannels = 3, kWidth = 49;
  constexpr int64_t kCount = kBatch * kChannels * kWidth;
  harness::Random random(1);
  std::vector<float> x(kCount);
  std::ranges::generate(x, [&] { return static_cast<float>(random.Unit()); });
  std::vector<std::byte> shifted(1 + sizeof(float) * kCount);
  std::memcpy(&shifted[1], x.data(), sizeof(float) * kCount);
  const std::vector<F16> gain(kWidth, Scalars::Narrow<F16>(1.0F));

  const auto run = [&](void* data, Executor* executor) {
    std::vector<float> results(kCount + kChannels);
    const View y(results.data(), {kBatch, kChannels, kWidth});
    const View peak(&results[kCount], {kChannels});
    const View gains(gain);
    Array input = y.array();
    input.data = data;
    const std::array<Argument, 4> arguments = {input, gains.array(), y.array(), peak.array()};
    EXPECT_TRUE(
        IsOk(Call("channel_norm", arguments, {.target = GetParam(), .executor = executor})));
    return results;
  };
  SerialExecutor alone;
  const std::vector<float> results = run(x.data(), &alone);
  EXPECT_TRUE(run(x.data(), nullptr) == results);
  EXPECT_TRUE(run(&shifted[1], nullptr) == results);

  for (int64_t c = 0; c < kChannels; ++c) {
    const auto at = [&](int64_t i) { return (i / kWidth * kChannels + c) * kWidth + i % kWidth; };
    double mean = 0, peak = 0, total = 0;
    for (int64_t i = 0; i < kBatch * kWidth; ++i) mean += x[at(i)] / double{kBatch * kWidth};
    for (int64_t i = 0; i < kBatch * kWidth; ++i) {
      peak = std::max(peak, std::abs(x[at(i)] - mean));
      total += std::exp(-std::abs(x[at(i)] - mean));
    }
    EXPECT_NEAR(results[kCount + c], peak, 3e-7);
    for (int64_t i = 0; i < kWidth; ++i) {
      EXPECT_NEAR(results[at(i)] * total, std::exp(-std::abs(x[at(i)] - mean)), 2e-6);
    }
  }
}

// Each thread gets fewer rows than are worth walking across, though all of them together are.
TEST_P(Loops, AnEpilogueOnColumnsSumsAlikeForAnyThreads) {
  constexpr int64_t kM = 12, kN = 20, kK = 4096;
  harness::Random random(2);
  std::vector<float> values(kK * kN);
  std::ranges::generate(values, [&] { return static_cast<float>(random.Unit() - 0.5) / 2; });
  const auto run = [&](int threads) {
    struct Turns : Executor {
      explicit Turns(int threads) : threads(threads) {}
      int Concurrency() const override { return threads; }
      void Run(int count, FunctionRef<void(int)> task) override {
        SerialExecutor().Run(count, task);
      }
      int threads;
    } executor(threads);
    std::vector<float> y(kM * kN);
    const float* x = values.data();
    EXPECT_TRUE(IsOk(CallWith({.target = GetParam(), .executor = &executor}, "masked_scores",
                              View(x, {kM, kK}), View(x, {kK, kN}), View(x, {kM, kN}, {1, kM}),
                              View(y.data(), {kM, kN}, {1, kM}))));
    return y;
  };
  EXPECT_EQ(run(1), run(2));
}

// With more positions than rows the table is first copied, and with fewer it is not.
TEST_P(Loops, LooksUpRowsOfATransposedTable) {
  constexpr int64_t kRows = 20, kLength = 33;
  std::vector<float> table(kRows * kLength);
  std::iota(table.begin(), table.end(), 0.0F);
  for (const int64_t count : {kRows - 1, 3 * kRows}) {
    std::vector<int64_t> indices(count);
    std::vector<float> y(count * kLength), expected;
    for (int64_t i = 0; i < count; ++i) {
      indices[i] = 7 * i % kRows;
      for (int64_t j = 0; j < kLength; ++j) expected.push_back(table[j * kRows + indices[i]]);
    }
    for (int repeat = 0; repeat < 30; ++repeat) {
      Run("embedding", View(indices), View(table.data(), {kRows, kLength}, {1, kRows}),
          View(y.data(), {count, kLength}));
      EXPECT_EQ(y, expected);
    }
  }
}

// Each row has the type's extremes, whose sums would wrap in its own lanes.
TEST_P(Loops, FoldsSmallIntegersWithoutWrapping) {
  const auto check = [&]<class T>(T most) {
    constexpr int64_t kRows = 5, kLongest = 20001;
    std::array<bool, kLongest> keep;
    keep.fill(true);
    for (const int64_t width : {int64_t{63}, int64_t{64}, int64_t{65}, int64_t{1100}, kLongest}) {
      std::vector<T> a(kRows * width, most), kept(a.size()), least(kRows);
      std::vector<int64_t> total(kRows), first(kRows);
      std::vector<int32_t> count(kRows);
      for (int64_t row = 0; row < kRows; ++row) a[row * width + width - 1 - row * 13] = 7;
      const View rows(a.data(), {kRows, width});
      Run("small_folds", rows, View(keep.data(), {width}), View(total), View(count), View(least),
          View(kept.data(), {kRows, width}));
      Run("peak_at", rows, View(first));
      for (int64_t row = 0; row < kRows; ++row) {
        EXPECT_EQ(total[row], (width - 1) * most + 7);
        EXPECT_EQ(count[row], most > 5 ? width : 1);
        EXPECT_EQ(least[row], std::min<T>(most, 7));
        EXPECT_EQ(first[row], most > 7 ? 0 : width - 1 - row * 13);
      }
      EXPECT_TRUE(kept == a);
    }
  };
  check(uint8_t{255});
  check(int8_t{127});
  check(int8_t{-128});
  check(int16_t{32767});
  check(int16_t{-32768});
}

TEST_P(Loops, WidensManyNarrowPositions) {
  std::vector<int8_t> table(100), y(700), expected;
  std::iota(table.begin(), table.end(), -50);
  std::vector<int16_t> positions;
  for (int i = 0; i < 700; ++i) expected.push_back(table[positions.emplace_back(i * i % 97)]);
  Run("pick", View(table), View(positions), View(y));
  EXPECT_EQ(y, expected);
}

// Each upper half with the lower halves that decide its rounding, in both vectors of a pair.
TEST_P(Loops, RoundsEveryTieToBF16) {
  constexpr std::array<uint32_t, 7> kLows = {0, 1, 0x7FFE, 0x7FFF, 0x8000, 0x8001, 0xFFFF};
  std::vector<float> x;
  for (const uint32_t low : kLows) {
    for (uint32_t high = 0; high <= 0xFFFF; ++high)
      x.push_back(std::bit_cast<float>(high << 16 | low));
  }
  std::vector<BF16> y(x.size());
  Run("cast", View(x), View(y));
  for (size_t i = 0; i < x.size(); ++i) {
    const bool is_right = std::isnan(x[i]) ? std::isnan(Scalars::Widen(y[i]))
                                           : y[i].bits == Scalars::Narrow<BF16>(x[i]).bits;
    ASSERT_TRUE(is_right) << std::hexfloat << x[i];
  }
}

// Down to where the result is subnormal and then zero, long after exp(-x) has overflowed.
template <class T>
void ExpectSiluWithinFiveUlp(std::string_view target, T lowest) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> x(20000);
  for (int i = 0; i < 20000; ++i) x[i] = lowest + static_cast<T>(i) * (50 - lowest) / 20000;
  for (int exponent = Limits::min_exponent - Limits::digits; exponent < Limits::max_exponent;
       ++exponent) {
    for (const T sign : {T{-1}, T{1}}) x.push_back(std::ldexp(sign, exponent));
  }
  std::vector<T> y(x.size());
  ASSERT_TRUE(IsOk(CallWith({target}, "gated", View(x), View(y))));
  for (size_t i = 0; i < x.size(); ++i) {
    const long double exact = x[i] / (1 + std::exp(-static_cast<long double>(x[i])));
    const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
    ASSERT_LE(std::abs(y[i] - exact), std::ldexp(5.0L * Limits::epsilon(), exponent)) << x[i];
  }
}

TEST_P(Loops, SiluIsWithinFiveUlpFromTailToTail) {
  ExpectSiluWithinFiveUlp<float>(GetParam(), -140);
  ExpectSiluWithinFiveUlp<double>(GetParam(), -790);
}

}  // namespace
}  // namespace lanewise::test
