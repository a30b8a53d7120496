// How the default executor behaves in its process. Each case runs in a child, so the parent never
// starts a thread or reads the environment.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <iterator>
#include <string>
#include <thread>

#include "runtime/cpu_limit.h"
#include "runtime/executor.h"
#include "tests/runtime/executor_testing.h"

namespace lanewise {
namespace {

void InChild(FunctionRef<void()> body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    unsetenv("LANEWISE_THREADS");
    body();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

int64_t CountThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

void PinToThisCpu() {
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
}

TEST(ExecutorProcess, StartsOnlyTheThreadsThatCallsNeed) {
  InChild([] {
    std::thread([] {}).join();  // ThreadSanitizer starts a thread of its own with the first.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const int64_t before = CountThreads();
    ASSERT_TRUE(SetThreads(8).ok());
    ParallelFor(DefaultExecutor(), 8, 1, [](int, int64_t) {});
    ParallelFor(DefaultExecutor(), 1, 100, [](int, int64_t) {});
    EXPECT_LE(CountThreads(), before);
    EXPECT_TRUE(RunTogether(3));
    EXPECT_LE(CountThreads(), before + 2);
  });
}

TEST(ExecutorProcess, BurnsNoCpuWhenIdle) {
  InChild([] {
    ASSERT_TRUE(SetThreads(4).ok());
    EXPECT_TRUE(RunTogether(4));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 50);
  });
}

TEST(ExecutorProcess, WorksAfterAForkDuringAnotherThreadsCall) {
  InChild([] {
    ASSERT_TRUE(SetThreads(4).ok());
    {
      const BusyPool busy(4);
      InChild([] { EXPECT_TRUE(RunTogether(4)); });
    }
    EXPECT_TRUE(RunTogether(4));
  });
}

TEST(ExecutorProcess, SurvivesWhenNoThreadCanStart) {
  InChild([] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, size_t{1} << 60);
    ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
    ASSERT_TRUE(SetThreads(4).ok());
    const std::thread::id caller = std::this_thread::get_id();
    int runs = 0;
    DefaultExecutor().Run(4, [&](int) { runs += std::this_thread::get_id() == caller ? 1 : 0; });
    EXPECT_EQ(runs, 4);
    EXPECT_TRUE(SumsCorrectly());
  });
}

TEST(ExecutorProcess, ServesExitHandlersAndLetsTheProcessEnd) {
  InChild([] {
    std::atexit([] {
      if (!RunTogether(4)) _exit(1);
    });
    ASSERT_TRUE(SetThreads(4).ok());
    std::exit(RunTogether(4) ? 0 : 1);
  });
}

TEST(ExecutorProcess, LeavesSignalsToTheHost) {
  InChild([] {
    ASSERT_TRUE(SetThreads(3).ok());
    const std::thread::id caller = std::this_thread::get_id();
    EXPECT_TRUE(RunTogether(3, [&] {
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_EQ(sigismember(&blocked, SIGINT) == 1, std::this_thread::get_id() != caller);
    }));
  });
}

TEST(ExecutorProcess, FollowsAffinityAlsoAfterAFork) {
  InChild([] {
    EXPECT_EQ(Threads(), UsableCpus());
    InChild([] {
      PinToThisCpu();
      EXPECT_EQ(Threads(), 1);
    });
  });
}

TEST(ExecutorProcess, WorkersDoNotInheritACallersPinning) {
  InChild([] {
    cpu_set_t process;
    ASSERT_EQ(sched_getaffinity(0, sizeof(process), &process), 0);
    ASSERT_TRUE(SetThreads(2).ok());
    std::thread([&] {
      PinToThisCpu();
      const std::thread::id caller = std::this_thread::get_id();
      EXPECT_TRUE(RunTogether(2, [&] {
        cpu_set_t own;
        sched_getaffinity(0, sizeof(own), &own);
        EXPECT_TRUE(std::this_thread::get_id() == caller || CPU_EQUAL(&own, &process));
      }));
    }).join();
  });
}

TEST(ExecutorProcess, ReadsTheVariableUntilSetThreadsOverridesIt) {
  InChild([] {
    setenv("LANEWISE_THREADS", "37", 1);
    EXPECT_TRUE(CheckThreadsVariable().ok());
    EXPECT_EQ(Threads(), 37);
    ASSERT_TRUE(SetThreads(2).ok());
    EXPECT_EQ(Threads(), 2);
  });
}

TEST(ExecutorProcess, RefusesABadVariable) {
  for (const char* value : {"0", "-2", "four", "4x", "1.5", "1025", "99999999999"}) {
    InChild([&] {
      setenv("LANEWISE_THREADS", value, 1);
      EXPECT_EQ(CheckThreadsVariable().message(), "LANEWISE_THREADS is '" + std::string(value) +
                                                      "'; expected a whole number from 1 to 1024");
      EXPECT_EQ(Threads(), UsableCpus());
    });
  }
}

}  // namespace
}  // namespace lanewise
