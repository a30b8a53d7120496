// Reductions over pairs, on shapes large enough to be cut into pieces.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "harness/random.h"
#include "runtime/scalar.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

LANEWISE_TEST_ON_EACH_TARGET(Sharing);

// Small whole numbers add exactly, in any order.
std::vector<float> WholeNumbers(int64_t count, harness::Random& random) {
  std::vector<float> numbers(count);
  std::ranges::generate(numbers, [&] { return static_cast<float>(random.Between(-20, 20)); });
  return numbers;
}

TEST_P(Sharing, MeetsEveryPairOnce) {
  constexpr int64_t kBatch = 2;
  harness::Random random(1);
  // Across rows in several pieces, with the longer side first, and along rows.
  using Sizes = std::array<int64_t, 3>;
  for (const auto [m, n, k] : {Sizes{5, 2500, 3}, Sizes{2500, 5, 3}, Sizes{7, 300, 47},
                               Sizes{9, 150, 130}, Sizes{150, 3, 130}, Sizes{3, 5, 8200}}) {
    const std::vector<float> a = WholeNumbers(kBatch * m * k, random);
    const std::vector<float> c = WholeNumbers(kBatch * n * k, random);
    std::vector<F16> halves(c.size());
    std::ranges::transform(c, halves.begin(), Scalars::Narrow<F16, float>);
    std::vector<float> squares(kBatch * m * n, -1), expected_squares;
    std::vector<int64_t> which(kBatch * m, -1), expected_which;
    for (int64_t row = 0; row < kBatch * m; ++row) {
      std::vector<float> distances(n);
      for (int64_t j = 0; j < n; ++j) {
        float& total = expected_squares.emplace_back(0);
        for (int64_t i = 0; i < k; ++i) {
          const float difference = a[row * k + i] - c[(row / m * n + j) * k + i];
          total += difference * difference;
          distances[j] += std::abs(difference);
        }
      }
      expected_which.push_back(std::ranges::min_element(distances) - distances.begin());
    }
    Run("closest", View(a.data(), {kBatch, m, k}), View(halves.data(), {kBatch, n, k}),
        View(squares.data(), {kBatch, m, n}), View(which.data(), {kBatch, m}));
    EXPECT_TRUE(squares == expected_squares) << m << " by " << n << " by " << k;
    EXPECT_TRUE(which == expected_which) << m << " by " << n << " by " << k;
  }
}

// One input of a group is a broadcast view, so it alone is the same in all of a tile's rows.
TEST_P(Sharing, RepeatsAGroupOnlyIfAllOfItRepeats) {
  constexpr int64_t kM = 100, kI = 5, kN = 2;
  harness::Random random(2);
  const std::vector<float> score = WholeNumbers(kM * kI, random);
  const std::vector<float> step = WholeNumbers(kI * kN, random);
  const std::array<bool, kI> allowed = {true, false, true, true, false};
  std::vector<float> best(kM * kN), expected(kM * kN, -INFINITY);
  std::vector<int64_t> source(kM * kN);
  std::vector<double> total(kM * kN);
  for (int64_t pair = 0; pair < kM * kN; ++pair) {
    for (int64_t i = 0; i < kI; ++i) {
      const float path = score[pair / kN * kI + i] + step[i * kN + pair % kN];
      if (allowed[i]) expected[pair] = std::max(expected[pair], path);
    }
  }
  Run("best_path", View(score.data(), {kM, kI}), View(allowed.data(), {kM, kI}, {0, 1}),
      View(step.data(), {kI, kN}), View(best.data(), {kM, kN}), View(source.data(), {kM, kN}),
      View(total.data(), {kM, kN}));
  EXPECT_EQ(best, expected);
}

}  // namespace
}  // namespace lanewise::test
