// Products of bytes with zero points, around the sizes at which their epilogues need 64 bits.

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/packed.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

LANEWISE_TEST_ON_EACH_TARGET(ZeroPoints);

constexpr int64_t kRows = 2, kColumns = 3;

// The first row and the first two columns give the largest sums of either sign.
uint8_t A(int64_t row, int64_t k) { return row == 0 ? 255 : k * 7 % 256; }
int8_t B(int64_t k, int64_t column) {
  return static_cast<int8_t>(column == 0 ? -128 : column == 1 ? 127 : k * 11 % 251 - 100);
}

template <class Element>
auto Table(int64_t rows, int64_t columns, Element element) {
  std::vector<decltype(element(0, 0))> table(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) table[i] = element(i / columns, i % columns);
  return table;
}

std::vector<float> Expected(int64_t depth, int64_t a_zero, const std::vector<int8_t>& b_zero) {
  return Table(kRows, kColumns, [&](int64_t row, int64_t column) {
    int64_t sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += (A(row, k) - a_zero) * (B(k, column) - b_zero[column]);
    }
    return static_cast<float>(sum) / 2;
  });
}

TEST_P(ZeroPoints, AreExactWithPlainAndPackedWeights) {
  const std::vector<int8_t> b_zero = {127, -128, 5}, none(kColumns);
  for (const int64_t k : {0, 70, 8192, 8193, 20000, 32768, 32769, 40000}) {
    const auto a = Table(kRows, k, A);
    const auto kn = Table(k, kColumns, B);
    const auto nk = Table(kColumns, k, [](int64_t column, int64_t i) { return B(i, column); });
    const View a_view(a.data(), {kRows, k});
    const View kn_view(kn.data(), {k, kColumns}), nk_view(nk.data(), {kColumns, k});
    Packed<int8_t> packed_kn, packed_nk;
    ASSERT_TRUE(IsOk(Pack(kn_view, packed_kn)));
    ASSERT_TRUE(IsOk(Pack(nk_view, packed_nk)));
    for (const int64_t a_zero : {-255, 255, -256, -2000}) {
      for (const bool packed : {false, true}) {
        std::vector<float> c(kRows * kColumns, -1);
        const View c_view(c.data(), {kRows, kColumns});
        Run("one_zero_point", a_view, packed ? View<const int8_t>(packed_nk) : nk_view, c_view,
            a_zero);
        EXPECT_EQ(c, Expected(k, a_zero, none)) << k << " " << a_zero << " " << packed;
        Run("two_zero_points", a_view, packed ? View<const int8_t>(packed_kn) : kn_view,
            View(b_zero), c_view, a_zero);
        EXPECT_EQ(c, Expected(k, a_zero, b_zero)) << k << " " << a_zero << " " << packed;
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::test
