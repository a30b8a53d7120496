// Each worker has a mailbox. A caller offers its job to the free workers, works on it too, and then
// takes back the offers that nobody has accepted. So a caller waits only for tasks that are
// running, which makes nested and concurrent calls safe. No lock is ever waited for, and nothing is
// destroyed, which does the same for `fork` and `exit`.
#include "runtime/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/cpu_limit.h"
#include "runtime/executor.h"

namespace lanewise {
namespace {

using Clock = std::chrono::steady_clock;

// Bridges the gap between calls in a loop, a Python one too, at about the cost of a few wake-ups.
constexpr auto kSpinTime = std::chrono::microseconds(100);
// How long to make do with fewer threads after the system has refused one.
constexpr auto kRetryTime = std::chrono::seconds(1);

void FutexWait(std::atomic<uint32_t>* word, uint32_t expected) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, nullptr);
}

// Harmless if `word` has ceased to exist.
void FutexWake(std::atomic<uint32_t>* word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // `yield` takes no time on most cores.
#endif
}

// Returns whether `ready()` became true within kSpinTime.
template <class Predicate>
bool SpinUntil(const Predicate& ready) {
  if (ready()) return true;
  for (const auto deadline = Clock::now() + kSpinTime; Clock::now() < deadline;) {
    for (int i = 0; i < 16; ++i) {
      if (ready()) return true;
      Pause();
    }
  }
  return false;
}

// One call of RunOnThreadPool, on its caller's stack. Tasks 0 to `helpers` are handed out by name.
class alignas(64) Job {
 public:
  Job(FunctionRef<void(int)> task, int count, int helpers)
      : task_(task), count_(count), next_(helpers + 1), unfinished_(helpers) {}

  // Runs the task `first`, then any that are nobody's.
  void Work(int first) noexcept {
    task_(first);
    while (next_.load(std::memory_order_relaxed) < count_) {
      const int64_t index = next_.fetch_add(1, std::memory_order_relaxed);
      if (index < count_) task_(static_cast<int>(index));
    }
  }

  // Reports that one helper's part is done. The job may be gone by the time this returns.
  void Finish() {
    std::atomic<uint32_t>* const word = &unfinished_;
    if (word->fetch_sub(1, std::memory_order_release) == (kCallerAsleep | 1)) FutexWake(word);
  }

  void WaitForHelpers() {
    if (SpinUntil([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) return;
    for (uint32_t seen; (seen = unfinished_ |= kCallerAsleep) != kCallerAsleep;) {
      FutexWait(&unfinished_, seen);
    }
  }

 private:
  static constexpr uint32_t kCallerAsleep = 1U << 31;

  FunctionRef<void(int)> task_;
  int count_;
  std::atomic<int64_t> next_;
  std::atomic<uint32_t> unfinished_;
};

class alignas(64) Worker {
 public:
  // Keeps other callers away until Offer. Fails if the worker is not free.
  bool Reserve() {
    uintptr_t expected = kFree;
    return mailbox_.compare_exchange_strong(expected, kTaken, std::memory_order_acquire);
  }

  void Offer(Job& job, int task) {
    task_ = task;
    mailbox_ = reinterpret_cast<uintptr_t>(&job);
    if (asleep_ != 0 && asleep_.exchange(0) != 0) FutexWake(&asleep_);
  }

  // If the worker has not yet accepted `job`, frees it and does its part on the calling thread.
  void TakeBack(Job& job) {
    if (!Claim(reinterpret_cast<uintptr_t>(&job))) return;
    const int task = task_;
    mailbox_.store(kFree, std::memory_order_release);
    job.Work(task);
    job.Finish();
  }

  [[noreturn]] void Serve() {
    while (true) {
      uintptr_t offer = kFree;
      if (!SpinUntil([&] { return (offer = mailbox_.load(std::memory_order_relaxed)) > kTaken; })) {
        Sleep();
      } else if (Claim(offer)) {
        Job& job = *reinterpret_cast<Job*>(offer);  // NOLINT(performance-no-int-to-ptr)
        job.Work(task_);
        mailbox_.store(kFree, std::memory_order_release);  // First, for the caller's next job.
        job.Finish();
      }
    }
  }

 private:
  static constexpr uintptr_t kFree = 0;
  static constexpr uintptr_t kTaken = 1;

  bool Claim(uintptr_t offer) {
    return mailbox_.load(std::memory_order_relaxed) == offer &&
           mailbox_.compare_exchange_strong(offer, kTaken, std::memory_order_acquire);
  }

  // Sequentially consistent, like Offer, so one of the two sees the other's store.
  void Sleep() {
    asleep_ = 1;
    if (mailbox_ <= kTaken) FutexWait(&asleep_, 1);
    asleep_ = 0;
  }

  std::atomic<uintptr_t> mailbox_ = kFree;  // kFree, kTaken or the address of a Job on offer.
  std::atomic<uint32_t> asleep_ = 0;
  int task_ = 0;  // Belongs to whoever set kTaken.
};

void* WorkerMain(void* worker) {
  pthread_setname_np(pthread_self(), "lanewise");
  AdoptProcessAffinity();
  static_cast<Worker*>(worker)->Serve();
}

bool StartThread(Worker& worker) {
  // The thread inherits this mask. It leaves the host's signals to the host's threads.
  sigset_t blocked;
  sigset_t original;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF}) {
    sigdelset(&blocked, own);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, &original);
  pthread_t thread;
  const bool started = pthread_create(&thread, nullptr, WorkerMain, &worker) == 0;
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  if (started) pthread_detach(thread);
  return started;
}

class Pool {
 public:
  void Run(int helpers, int count, FunctionRef<void(int)> task) {
    const int wanted = std::min(helpers, count - 1);
    const int candidates = std::min(helpers, Grow(wanted));
    std::array<uint16_t, kMaxThreads> reserved;
    int found = 0;
    for (int i = 0; i < candidates && found < wanted; ++i) {
      if (workers_[i].Reserve()) reserved[found++] = static_cast<uint16_t>(i);
    }
    Job job(task, count, found);
    for (int i = 0; i < found; ++i) workers_[reserved[i]].Offer(job, i + 1);
    job.Work(0);
    for (int i = 0; i < found; ++i) workers_[reserved[i]].TakeBack(job);
    job.WaitForHelpers();
    // Concurrent callers held the workers, and the limit allows more of them.
    if (found < wanted) Grow(std::min(helpers, candidates + wanted - found));
  }

  // The child of a `fork` has none of the threads.
  void ForgetThreads() {
    started_ = 0;
    growing_ = false;
    retry_at_ = {};
  }

 private:
  // Tries to have `wanted` threads, unless another caller is starting some. Returns their number.
  int Grow(int wanted) {
    if (started_.load(std::memory_order_acquire) < wanted && !growing_.exchange(true)) {
      while (started_ < wanted && Clock::now() >= retry_at_) {
        if (StartThread(*std::construct_at(&workers_[started_]))) {
          ++started_;
        } else {
          retry_at_ = Clock::now() + kRetryTime;
        }
      }
      growing_ = false;
    }
    return started_.load(std::memory_order_acquire);
  }

  std::array<Worker, kMaxThreads - 1> workers_;
  std::atomic<int> started_ = 0;
  std::atomic<bool> growing_ = false;
  Clock::time_point retry_at_;  // Belongs to whoever set `growing_`.
};

constinit Pool pool;

[[gnu::constructor]] void ForgetThreadsAfterFork() {
  pthread_atfork(nullptr, nullptr, [] { pool.ForgetThreads(); });
}

}  // namespace

void RunOnThreadPool(int helpers, int count, FunctionRef<void(int)> task) {
  if (count > 0) pool.Run(helpers, count, task);
}

bool IsThreadPoolInDemand() {
  static constinit thread_local Clock::time_point asked;
  const Clock::time_point now = Clock::now();
  return now - std::exchange(asked, now) < kSpinTime;
}

}  // namespace lanewise
