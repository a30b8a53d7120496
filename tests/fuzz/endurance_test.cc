// Every plan at sizes, call counts and degrees of concurrency that other tests do not reach.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "harness/placement.h"
#include "runtime/executor.h"
#include "tests/fuzz/plans.h"

namespace lanewise {
namespace {

using Bytes = View<uint8_t>;

class HugeTest : public testing::Test {
 protected:
  static constexpr int64_t kRows = (1 << 15) + 1;
  static constexpr int64_t kColumns = 1 << 16;
  static constexpr int64_t kSize = kRows * kColumns;  // The last row starts at 2^31.

  void SetUp() override {
    ASSERT_TRUE(pages_.Reserve(kSize).ok());
    madvise(pages_.bytes().data(), kSize, MADV_HUGEPAGE);
    zeros_ = {reinterpret_cast<uint8_t*>(pages_.bytes().last(kSize).data()), kSize};
  }

  harness::GuardedPages pages_;
  std::span<uint8_t> zeros_;
};

TEST_F(HugeTest, Map) {
  ASSERT_TRUE(add_position(zeros_).ok());
  EXPECT_EQ(zeros_[kSize - kColumns - 1], 7);
  EXPECT_EQ(std::ranges::count(zeros_.last(kColumns), 8), kColumns);
}

TEST_F(HugeTest, PositionsAreComparedIn64Bits) {
  ASSERT_TRUE(mark_from(zeros_, kSize - 5).ok());
  EXPECT_EQ(zeros_.front(), 0);
  EXPECT_EQ(std::ranges::count(zeros_.last(2 * kColumns), 1), 5);
  ASSERT_TRUE(mark_from(zeros_.last(kColumns), kSize).ok());  // No i32 holds this bound.
  EXPECT_EQ(std::ranges::count(zeros_.last(kColumns), 1), 0);
}

TEST_F(HugeTest, Reduce) {
  zeros_.back() = 1;
  std::vector<int64_t> rows(kColumns, -1);
  ASSERT_TRUE(top_row(Bytes(zeros_.data(), {kRows, kColumns}), rows).ok());
  EXPECT_EQ(rows.back(), kRows - 1);
  EXPECT_EQ(std::ranges::count(rows, 0), kColumns - 1);
}

TEST_F(HugeTest, RowsWithOneLongRow) {
  zeros_.back() = 9;
  const Bytes x(zeros_.data(), {1, kSize});
  ASSERT_TRUE(below_top(x, x).ok());
  EXPECT_EQ(zeros_.front(), 9);
  EXPECT_EQ(zeros_.back(), 0);
  EXPECT_EQ(std::ranges::count(zeros_.last(2 * kColumns), 9), 2 * kColumns - 1);
}

TEST_F(HugeTest, MatmulOutput) {
  std::vector<uint8_t> a(kRows, 2);
  std::vector<uint8_t> b(kColumns, 3);
  a.back() = 5;
  const Bytes c(zeros_.data(), {kRows, kColumns});
  ASSERT_TRUE(times(Bytes(a.data(), {kRows, 1}), Bytes(b.data(), {1, kColumns}), c).ok());
  EXPECT_EQ(zeros_[kSize - kColumns - 1], 6);
  EXPECT_EQ(std::ranges::count(zeros_.last(kColumns), 15), kColumns);
}

TEST_F(HugeTest, MatmulFactor) {
  zeros_.back() = 7;
  std::vector<uint8_t> a(kRows, 3);
  std::vector<uint8_t> c(kColumns, 1);
  const Bytes b(zeros_.data(), {kRows, kColumns});
  ASSERT_TRUE(times(Bytes(a.data(), {1, kRows}), b, Bytes(c.data(), {1, kColumns})).ok());
  EXPECT_EQ(c.back(), 21);
  EXPECT_EQ(std::ranges::count(c, 0), kColumns - 1);
}

// Makes five calls on `n` by `n` matrices: one of each plan, and one that is refused.
bool EveryPlanIsRight(int64_t n, uint8_t mark) {
  std::vector<uint8_t> x(n * n);
  std::vector<uint8_t> y(n * n);
  std::vector<int64_t> rows(n);
  x.back() = mark;
  const Bytes in(x.data(), {n, n});
  const Bytes out(y.data(), {n, n});
  return add_position(x).ok() && top_row(in, rows).ok() && rows.back() == n - 1 &&
         below_top(in, out).ok() && y[n * n - 2] == mark && times(in, in, out).ok() &&
         y.back() == mark * mark && !times(in, in, in).ok();
}

TEST(Endurance, AMillionCallsLeakNothing) {
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(EveryPlanIsRight(3, 1));  // Until all are remembered.
  const size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 200'000; ++i) ASSERT_TRUE(EveryPlanIsRight(3, 1 + i % 15));
  EXPECT_LT(mallinfo2().uordblks, before + 4096);
}

TEST(Endurance, CallersShareThePoolAndMayForkAmidOthersCalls) {
  constexpr int64_t kThreadedSize = 600;
  ASSERT_TRUE(SetThreads(3).ok());
  std::array<std::jthread, 4> callers;
  std::atomic<uint8_t> started = 0;
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      const uint8_t mark = ++started;
      while (!stop.stop_requested()) ASSERT_TRUE(EveryPlanIsRight(kThreadedSize, mark));
    });
  }
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(EveryPlanIsRight(kThreadedSize, 9));
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(60);
      _exit(EveryPlanIsRight(kThreadedSize, 11) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  for (std::jthread& caller : callers) caller = {};
}

}  // namespace
}  // namespace lanewise
