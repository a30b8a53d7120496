// Known answers that need many millions of elements.

#include <sys/mman.h>

#include <array>
#include <cstdint>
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
