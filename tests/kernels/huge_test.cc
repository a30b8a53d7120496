// Known answers that need many millions of elements.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "harness/placement.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

// An emulator has time for the best target alone.
std::span<const Target> Targets() {
  return Depth() == 0 ? SupportedTargets().first(1) : SupportedTargets();
}

TEST(Huge, AMeanDownColumnsKeepsItsPrecision) {
  constexpr int64_t kRows = 20'000'000;
  const std::vector<float> ones(2 * kRows, 1);
  for (const Target& target : Targets()) {
    std::array<float, 2> means{};
    ASSERT_TRUE(IsOk(
        CallWith({target.name}, "probes.column_mean", View(ones.data(), {kRows, 2}), View(means))));
    EXPECT_THAT(means, testing::Each(1)) << target.name;
  }
}

// Beyond the cache, the middle of each row is stored in another way than its ends.
TEST(Huge, RowsThatStartAnywhereInACacheLineAreStoredWhole) {
  constexpr int64_t kLength = 1001;
  const int64_t rows = Depth() == 0 ? 100 : UsableL3Bytes() / kLength / 4 + 100;
  std::vector<float> x(rows * kLength);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 4093);
  for (const Target& target : Targets()) {
    std::vector<float> y(rows * (kLength + 2), -1);
    ASSERT_TRUE(IsOk(CallWith({target.name}, "probes.scale", View(x.data(), {rows, kLength}), 2.0,
                              View(y.data(), {rows, kLength}, {kLength + 2, 1}))));
    int64_t wrong = 0;
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      const auto [row, column] = std::div(i, kLength + 2);
      wrong += y[i] != (column < kLength ? 2 * x[row * kLength + column] : -1) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << target.name;
  }
}

TEST(Huge, LookedUpRowsAreStoredWholeAtAnyAlignment) {
  constexpr int64_t kLength = 48, kKinds = 5;
  const int64_t rows = Depth() == 0 ? 100 : UsableL3Bytes() / kLength / 4 + 100;
  std::vector<float> table(kKinds * kLength), memory(rows * kLength + 32);
  std::iota(table.begin(), table.end(), 1.0F);
  std::vector<int64_t> indices(rows);
  for (int64_t i = 0; i < rows; ++i) indices[i] = i % kKinds;
  float* const aligned = &memory[-reinterpret_cast<uintptr_t>(memory.data()) % 64 / sizeof(float)];
  for (const Target& target : Targets()) {
    for (float* y : {aligned, aligned + 4}) {
      std::ranges::fill(memory, 0.0F);
      ASSERT_TRUE(IsOk(CallWith({target.name}, "embedding", View(indices),
                                View(table.data(), {kKinds, kLength}), View(y, {rows, kLength}))));
      int64_t wrong = 0;
      for (int64_t i = 0; i < rows * kLength; ++i) wrong += y[i] != table[i % table.size()] ? 1 : 0;
      EXPECT_EQ(wrong, 0) << target.name;
      EXPECT_EQ(std::ranges::count(memory, 0.0F), 32) << target.name;
    }
  }
}

TEST(Huge, RowsOfOneCacheLineAreStoredWhole) {
  constexpr int64_t kLength = 64;
  const int64_t rows = Depth() == 0 ? 100 : UsableL3Bytes() / kLength / 8 + 100;
  const std::vector<double> x(rows * kLength, 1);
  for (const Target& target : Targets()) {
    std::vector<uint8_t> y(rows * (kLength + 1));
    const View flags(reinterpret_cast<bool*>(y.data()), {rows, kLength}, {kLength + 1, 1});
    ASSERT_TRUE(IsOk(
        CallWith({target.name}, "probes.is_positive", View(x.data(), {rows, kLength}), flags)));
    EXPECT_EQ(std::ranges::count(y, 1), rows * kLength) << target.name;
  }
}

// Lanes then run across the rows, whose stores bypass the cache only if they are aligned.
TEST(Huge, ColumnsAreStoredWholeAtAnyAlignment) {
  constexpr int64_t kLength = 37;
  const int64_t rows = 1001 + (Depth() == 0 ? 0 : UsableL3Bytes() / kLength / 256 * 64);
  std::vector<int8_t> q(kLength * rows);
  std::vector<float> scale(rows);
  for (size_t i = 0; i < q.size(); ++i) q[i] = static_cast<int8_t>(i % 101);
  for (int64_t i = 0; i < rows; ++i) scale[i] = static_cast<float>(i % 97);
  for (const Target& target : Targets()) {
    for (const int64_t pitch : {rows + 3, rows + 4}) {
      std::vector<float> y(kLength * pitch, -1);
      ASSERT_TRUE(
          IsOk(CallWith({target.name}, "dequantize", View(q.data(), {rows, kLength}, {1, rows}),
                        View(scale), View(y.data(), {rows, kLength}, {1, pitch}))));
      int64_t wrong = 0;
      for (int64_t i = 0; i < std::ssize(y); ++i) {
        const auto [column, row] = std::div(i, pitch);
        const float expected =
            row < rows ? static_cast<float>(q[column * rows + row]) * scale[row] : -1;
        wrong += y[i] != expected ? 1 : 0;
      }
      EXPECT_EQ(wrong, 0) << target.name << ", pitch " << pitch;
    }
  }
}

// With wide vectors, the driver stages such an input.
TEST(Huge, AnOutputJustAheadOfItsInputInTheLowAddressBits) {
  constexpr int64_t kSize = 1 << 19;
  constexpr int64_t kGap = 16;
  for (const Target& target : Targets()) {
    std::vector<float> memory(2 * kSize + kGap);
    const std::span x = std::span(memory).first(kSize);
    const std::span y = std::span(memory).last(kSize);
    std::iota(x.begin(), x.end(), 0.0F);
    ASSERT_TRUE(IsOk(CallWith({target.name}, "probes.scale", View(x), 2.0, View(y))));
    EXPECT_TRUE(std::ranges::equal(x, y, [](float a, float b) { return 2 * a == b; }));
  }
}

TEST(Huge, SizesAre64Bit) {
  constexpr int64_t kSize = (int64_t{1} << 31) + 5;
  harness::GuardedPages pages;  // Those that are only read take no memory.
  ASSERT_TRUE(IsOk(pages.Reserve(kSize)));
  madvise(pages.bytes().data(), kSize, MADV_HUGEPAGE);
  const std::span x(reinterpret_cast<int8_t*>(pages.bytes().last(kSize).data()), kSize);
  x.back() = 1;
  for (const Target& target : Targets()) {
    int64_t result = 0;
    ASSERT_TRUE(IsOk(CallWith({target.name}, "sum", View(x), Single(result))));
    EXPECT_EQ(result, 1) << target.name;
    ASSERT_TRUE(IsOk(CallWith({target.name}, "argmax", View(x), Single(result))));
    EXPECT_EQ(result, 2147483652) << target.name;
  }
}

}  // namespace
}  // namespace lanewise::test
