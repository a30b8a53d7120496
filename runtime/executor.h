// Where the threads of a large call come from.
#pragma once

#include <cstdint>

#include "runtime/function_ref.h"
#include "runtime/status.h"

namespace lanewise {

// Implement this to run kernels on a host's own threads. Results never depend on the executor.
class Executor {
 public:
  virtual ~Executor() = default;

  // How many tasks are worth running at once, the calling thread's included.
  virtual int Concurrency() const = 0;

  // Calls `task(i)` once for each i in [0, count) and returns when all have finished. Tasks never
  // wait for each other, so any order and any threads will do, the caller's alone too.
  virtual void Run(int count, FunctionRef<void(int)> task) = 0;

  // Whether the other threads are likely to be spinning, so that they would start on a task within
  // a microsecond. Calls of a few microseconds then use them too.
  virtual bool IsAwake() { return false; }
};

// Runs every task on the calling thread.
class SerialExecutor final : public Executor {
 public:
  int Concurrency() const override { return 1; }
  void Run(int count, FunctionRef<void(int)> task) override {
    for (int i = 0; i < count; ++i) task(i);
  }
};

// The process's thread pool. Safe for concurrent and nested callers, and after a `fork` outside its
// tasks. It starts threads when a call first needs them, and makes do with those it can get.
Executor& DefaultExecutor();

// The default executor's concurrency: the last SetThreads, else LANEWISE_THREADS, else the CPUs
// that the process's affinity and cgroup quota allow at first use (and again after `fork`).
inline constexpr int kMaxThreads = 1024;
int Threads();
Status SetThreads(int threads);

// An error if LANEWISE_THREADS is set to anything but a thread count. Cheap after the first call.
Status CheckThreadsVariable();

// Calls `work(worker, item)` once for each item in [0, items), on at most `workers` threads, in
// the caller's floating-point mode. No two concurrent calls share a `worker`, which is in
// [0, workers) and so can choose a scratch buffer. Each worker starts on its own contiguous share,
// which keeps its cache warm between calls, and then helps with the others'.
void ParallelFor(Executor& executor, int workers, int64_t items,
                 FunctionRef<void(int, int64_t)> work);

}  // namespace lanewise
