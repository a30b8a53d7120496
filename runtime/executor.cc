#include "runtime/executor.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <cstdlib>
#include <new>
#include <string_view>

#include "runtime/cached.h"
#include "runtime/cpu_limit.h"
#include "runtime/thread_pool.h"

namespace lanewise {
namespace {

constinit std::atomic<int> chosen_threads = 0;   // By SetThreads; 0 until then.
constinit std::atomic<int> default_threads = 0;  // 0 until it is needed.

// A forked child often narrows its affinity before it starts work.
[[gnu::constructor]] void RecountAfterFork() {
  pthread_atfork(nullptr, nullptr, [] { default_threads = 0; });
}

bool IsThreadCount(int threads) { return threads >= 1 && threads <= kMaxThreads; }

struct ThreadsVariable {
  int threads = 0;  // 0 if it is unset or invalid.
  Status status;
};

ThreadsVariable ReadThreadsVariable() {
  const char* value = std::getenv("LANEWISE_THREADS");
  if (value == nullptr || *value == '\0') return {};
  const std::string_view text = value;
  int threads = 0;
  const char* end = std::from_chars(text.begin(), text.end(), threads).ptr;
  if (end == text.end() && IsThreadCount(threads)) return {threads, {}};
  return {0, Error(StatusCode::kInvalidValue, "LANEWISE_THREADS is '", text,
                   "'; expected a whole number from 1 to ", kMaxThreads)};
}

class PoolExecutor final : public Executor {
 public:
  int Concurrency() const override { return Threads(); }
  void Run(int count, FunctionRef<void(int)> task) override {
    RunOnThreadPool(Threads() - 1, count, task);
  }
  bool IsAwake() override { return IsThreadPoolInDemand(); }
};

PoolExecutor MakePoolExecutor() { return {}; }

// Gives the thread a rounding and flush-to-zero mode for the life of this object.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(const femode_t& mode) {
    fegetmode(&original_);
    fesetmode(&mode);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { fesetmode(&original_); }

 private:
  femode_t original_;
};

// The items that one worker starts on, alone in a cache line. Others help from the far end, so that
// from call to call an item mostly stays with the core that has its data.
struct alignas(64) Share {
  int64_t begin;
  int64_t end;
  std::atomic<int64_t> claimed = 0;
  std::atomic<int64_t> helped = 0;

  bool Claim() {
    return claimed.load(std::memory_order_relaxed) < end - begin &&
           claimed.fetch_add(1, std::memory_order_relaxed) < end - begin;
  }

  void Drain(int worker, FunctionRef<void(int, int64_t)> work) {
    for (int64_t item = begin; Claim(); ++item) work(worker, item);
  }

  void Help(int worker, FunctionRef<void(int, int64_t)> work) {
    while (Claim()) work(worker, end - 1 - helped.fetch_add(1, std::memory_order_relaxed));
  }
};

}  // namespace

Executor& DefaultExecutor() { return Cached<MakePoolExecutor>(); }

int Threads() {
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed)) return chosen;
  int threads = default_threads.load(std::memory_order_relaxed);
  if (threads == 0) {
    threads = Cached<ReadThreadsVariable>().threads;
    if (threads == 0) threads = std::min(UsableCpus(), kMaxThreads);
    default_threads = threads;
  }
  return threads;
}

Status SetThreads(int threads) {
  if (!IsThreadCount(threads)) {
    return Error(StatusCode::kInvalidValue, "threads is ", threads, "; expected 1 to ",
                 kMaxThreads);
  }
  chosen_threads = threads;
  return {};
}

Status CheckThreadsVariable() {
  const Status& status = Cached<ReadThreadsVariable>().status;
  return status.ok() ? Status() : status;
}

void ParallelFor(Executor& executor, int workers, int64_t items,
                 FunctionRef<void(int, int64_t)> work) {
  workers = static_cast<int>(std::min<int64_t>({workers, items, kMaxThreads}));
  if (workers <= 1) {
    for (int64_t item = 0; item < items; ++item) work(0, item);
    return;
  }

  femode_t mode;
  fegetmode(&mode);
  // Closures capture by value, so that a worker fetches one cache line and not a chain of them.
  if (items == workers) {
    return executor.Run(workers, [mode, work](int worker) {
      const ScopedFloatMode scope(mode);
      work(worker, worker);
    });
  }

  // On the stack, which cannot fail, and no larger than needed, since a host's may be small.
  auto* const shares =
      static_cast<Share*>(__builtin_alloca_with_align(workers * sizeof(Share), 8 * alignof(Share)));
  int64_t begin = 0;
  for (int worker = 0; worker < workers; ++worker) {
    const int64_t end = begin + items / workers + (worker < items % workers ? 1 : 0);
    new (&shares[worker]) Share{begin, end};
    begin = end;
  }

  executor.Run(workers, [mode, shares, workers, work](int worker) {
    const ScopedFloatMode scope(mode);
    shares[worker].Drain(worker, work);
    for (int i = 1; i < workers; ++i) shares[(worker + i) % workers].Help(worker, work);
  });
}

}  // namespace lanewise
