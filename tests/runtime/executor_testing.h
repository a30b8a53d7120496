// Ways to put the default executor into a known state.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "runtime/executor.h"

namespace lanewise {

// A barrier that gives up, so that a missing thread fails a test and does not hang it.
class Rendezvous {
 public:
  explicit Rendezvous(int threads) : missing_(threads) {}

  bool Meet() {
    --missing_;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (missing_ > 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    return missing_ <= 0;
  }

 private:
  std::atomic<int> missing_;
};

// Returns whether ParallelFor had `threads` threads at once. Each then calls `action`.
inline bool RunTogether(int threads, FunctionRef<void()> action = [] {}) {
  Rendezvous all(threads);
  std::atomic<bool> met = true;
  ParallelFor(DefaultExecutor(), threads, threads, [&](int, int64_t) {
    if (!all.Meet()) met = false;
    action();
  });
  return met;
}

inline bool SumsCorrectly() {
  int64_t sums[4] = {};
  ParallelFor(DefaultExecutor(), 4, 100, [&](int worker, int64_t item) { sums[worker] += item; });
  return sums[0] + sums[1] + sums[2] + sums[3] == 4950;
}

// While it lives, another thread is in the middle of a call that holds `threads` threads.
class BusyPool {
 public:
  explicit BusyPool(int threads) : started_(threads + 1), released_(threads + 1) {
    caller_ = std::thread([this, threads] {
      DefaultExecutor().Run(threads, [this](int) {
        started_.Meet();
        released_.Meet();
      });
    });
    started_.Meet();
  }

  ~BusyPool() {
    released_.Meet();
    caller_.join();
  }

 private:
  Rendezvous started_;
  Rendezvous released_;
  std::thread caller_;
};

}  // namespace lanewise
