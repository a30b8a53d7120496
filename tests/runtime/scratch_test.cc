#include "runtime/scratch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace lanewise {
namespace {

// Fills a lease and those nested in it, and then checks that none has touched another.
void FillNested(int depth, size_t bytes) {
  Scratch scratch;
  ASSERT_TRUE(scratch.Reserve(bytes).ok());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch.data()) % Scratch::kAlignment, 0U);
  const auto mark = static_cast<std::byte>(depth);
  std::fill_n(scratch.data(), bytes, mark);
  if (depth > 0) FillNested(depth - 1, bytes + 1);
  EXPECT_EQ(std::count(scratch.data(), scratch.data() + bytes, mark), std::ptrdiff_t(bytes));
}

TEST(Scratch, NestedLeasesAreAlignedAndDisjoint) {
  for (const size_t bytes : {0, 1, 63, 4096, 1 << 20, 100}) FillNested(6, bytes);
}

TEST(Scratch, RepeatedCallsReuseTheirBlocks) {
  const auto call = [] {
    Scratch outer;
    Scratch inner;
    EXPECT_TRUE(outer.Reserve(100'000).ok());
    EXPECT_TRUE(inner.Reserve(500).ok());
    return std::pair(outer.data(), inner.data());
  };
  const auto first = call();
  // Had the blocks been freed, these would take their place.
  const std::vector<std::byte> large(128 << 10);
  const std::vector<std::byte> small(512);
  EXPECT_EQ(call(), first);
}

TEST(Scratch, GrowsOnlyWhenItMust) {
  Scratch scratch;
  ASSERT_TRUE(scratch.Reserve(1000).ok());
  const std::byte* const first = scratch.data();
  ASSERT_TRUE(scratch.Reserve(10).ok());
  EXPECT_EQ(scratch.data(), first);
  ASSERT_TRUE(scratch.Reserve(5 << 20).ok());
  std::fill_n(scratch.data(), 5 << 20, std::byte{1});
}

// A block that the thread kept would serve the second lease with its content intact. A fresh one of
// this size comes from the kernel, zeroed.
TEST(Scratch, KeepsNoMoreThanItsBound) {
  const auto survives = [](size_t bytes) {
    {
      Scratch first;
      EXPECT_TRUE(first.Reserve(bytes).ok());
      first.data()[bytes / 2] = std::byte{42};
    }
    Scratch second;
    EXPECT_TRUE(second.Reserve(bytes).ok());
    return second.data()[bytes / 2] == std::byte{42};
  };
  EXPECT_TRUE(survives(Scratch::kRetainedBytes));
  EXPECT_FALSE(survives(Scratch::kRetainedBytes + 1));
}

TEST(Scratch, RunningOutOfMemoryIsAStatus) {
  Scratch scratch;
  ASSERT_TRUE(scratch.Reserve(100).ok());
  for (const size_t bytes : {size_t{1} << 60, SIZE_MAX}) {
    const Status status = scratch.Reserve(bytes);
    EXPECT_EQ(status.code(), StatusCode::kOutOfMemory);
    EXPECT_NE(status.message().find(std::to_string(bytes)), std::string::npos);
  }
  EXPECT_TRUE(scratch.Reserve(100).ok());
}

// Under --config=asan, this also shows that an ending thread frees its blocks.
TEST(Scratch, WorksWhileItsThreadEnds) {
  struct LateUser {
    ~LateUser() { FillNested(1, 1000); }
  };
  std::thread([] {
    thread_local const LateUser destroyed_last;
    FillNested(1, 1000);
  }).join();
}

}  // namespace
}  // namespace lanewise
