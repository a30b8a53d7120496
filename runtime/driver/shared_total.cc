#include "runtime/driver/shared_total.h"

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>

namespace lanewise {
namespace {

std::mutex totals_mutex;

// Held across `fork`, so that no child inherits it from a thread that the child does not have.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { totals_mutex.lock(); }, [] { totals_mutex.unlock(); }, [] { totals_mutex.unlock(); });

}  // namespace

void AddToSharedTotal(std::byte* total, double addend, bool locked) {
  if (!locked && reinterpret_cast<uintptr_t>(total) % alignof(double) == 0) {
    std::atomic_ref(*reinterpret_cast<double*>(total)).fetch_add(addend, std::memory_order_relaxed);
    return;
  }
  const std::scoped_lock guard(totals_mutex);
  double sum = 0;
  std::memcpy(&sum, total, sizeof(sum));
  sum += addend;
  std::memcpy(total, &sum, sizeof(sum));
}

}  // namespace lanewise
