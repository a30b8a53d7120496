#include "runtime/executor.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <limits>
#include <thread>
#include <vector>

#include "tests/runtime/executor_testing.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lanewise {
namespace {

class ExecutorTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(SetThreads(4).ok()); }
};

// A host's executor, which runs each task on a new thread that rounds down, last task first.
class HostExecutor : public Executor {
 public:
  int Concurrency() const override { return 3; }
  void Run(int count, FunctionRef<void(int)> task) override {
    for (int i = count - 1; i >= 0; --i) {
      std::thread([&] {
        std::fesetround(FE_DOWNWARD);
        task(i);
        EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
      }).join();
    }
  }
};

TEST_F(ExecutorTest, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 7, 3}) {
    ASSERT_TRUE(SetThreads(threads).ok());
    EXPECT_EQ(DefaultExecutor().Concurrency(), threads);
    for (const int count : {0, 1, 2, 3, 7, 8, 1000}) {
      std::vector<int> runs(count);
      DefaultExecutor().Run(count, [&](int i) { ++runs[i]; });
      EXPECT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

TEST_F(ExecutorTest, UsesAllItsThreadsAlsoAfterTheySlept) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(RunTogether(4));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST_F(ExecutorTest, UsesNoMoreThreadsThanAllowed) {
  ASSERT_TRUE(RunTogether(4));
  ASSERT_TRUE(SetThreads(2).ok());
  std::atomic<int> running = 0;
  DefaultExecutor().Run(40, [&](int) {
    EXPECT_LE(++running, 2);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --running;
  });
}

TEST_F(ExecutorTest, RefusesABadThreadCount) {
  for (const int threads : {0, -1, kMaxThreads + 1}) {
    EXPECT_EQ(SetThreads(threads).code(), StatusCode::kInvalidValue);
  }
  EXPECT_EQ(Threads(), 4);
}

TEST_F(ExecutorTest, ServesConcurrentAndNestedCallers) {
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int round = 0; round < 300; ++round) {
        ParallelFor(DefaultExecutor(), 3, 5, [](int, int64_t) { EXPECT_TRUE(SumsCorrectly()); });
      }
    });
  }
}

TEST_F(ExecutorTest, DoesNotWaitForBusyWorkers) {
  const BusyPool busy(4);
  EXPECT_TRUE(SumsCorrectly());
}

TEST_F(ExecutorTest, ParallelForVisitsEachItemOnceAndSharesNoWorker) {
  HostExecutor host;
  for (Executor* executor : {&DefaultExecutor(), static_cast<Executor*>(&host)}) {
    for (const int workers : {1, 2, 4, 9}) {
      for (const int items : {0, 1, 3, 10, 1001}) {
        std::vector<int> visits(items);
        std::vector<std::atomic<bool>> in_use(workers);
        ParallelFor(*executor, workers, items, [&](int worker, int64_t item) {
          EXPECT_FALSE(in_use.at(worker).exchange(true));
          ++visits.at(item);
          in_use[worker] = false;
        });
        EXPECT_EQ(visits, std::vector<int>(items, 1));
      }
    }
  }
}

TEST_F(ExecutorTest, ParallelForStartsOnItsOwnShareAndThenHelpsFromTheFarEnd) {
  HostExecutor host;
  std::vector<int64_t> order;
  ParallelFor(host, 3, 7, [&](int worker, int64_t item) {
    EXPECT_EQ(worker, 2);
    order.push_back(item);
  });
  EXPECT_EQ(order, (std::vector<int64_t>{5, 6, 2, 1, 0, 4, 3}));
}

TEST_F(ExecutorTest, ParallelForLendsTheCallersRounding) {
  ASSERT_TRUE(RunTogether(4));
  const auto rounds_up = [] {
    const volatile float tiny = 1e-20F;
    return 1.0F + tiny > 1.0F;
  };
  std::fesetround(FE_UPWARD);
  HostExecutor host;
  for (const int items : {3, 7}) {
    ParallelFor(host, 3, items, [&](int, int64_t) { EXPECT_TRUE(rounds_up()); });
  }
  EXPECT_TRUE(RunTogether(4, [&] { EXPECT_TRUE(rounds_up()); }));
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);

  Rendezvous all(4);
  DefaultExecutor().Run(4, [&](int) {
    EXPECT_TRUE(all.Meet());
    EXPECT_FALSE(rounds_up());
  });
}

#ifndef __riscv  // Which cannot flush to zero.
void SetFlushToZero(bool flush) {
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(flush ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
#else
  asm volatile("msr fpcr, %0" : : "r"(flush ? uint64_t{1} << 24 : 0));
#endif
}

TEST_F(ExecutorTest, ParallelForLendsTheCallersFlushToZero) {
  for (const bool flush : {false, true, false}) {
    SetFlushToZero(flush);
    EXPECT_TRUE(RunTogether(4, [&] {
      const volatile float smallest_normal = std::numeric_limits<float>::min();
      const volatile float half = smallest_normal / 2;
      EXPECT_EQ(half == 0, flush);
    }));
  }
}
#endif

TEST_F(ExecutorTest, IsAwakeOnlyForCallsInQuickSuccession) {
  Executor& executor = DefaultExecutor();
  bool awake = false;
  for (int attempt = 0; attempt < 1000 && !awake; ++attempt) awake = executor.IsAwake();
  EXPECT_TRUE(awake);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_FALSE(executor.IsAwake());
}

}  // namespace
}  // namespace lanewise
