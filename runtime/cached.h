// Process-wide values that are computed on first use.
#pragma once

#include <atomic>

namespace lanewise {

// Returns what `Make()` returned the first time. Unlike a local static, it takes no lock that
// `fork` could leave held, and is never destroyed, so it still works while the process exits.
// Threads that race may each call `Make`; all get the same object.
template <auto Make>
auto& Cached() {
  using Value = decltype(Make());
  static constinit std::atomic<Value*> cached = nullptr;
  Value* value = cached.load(std::memory_order_acquire);
  if (value != nullptr) [[likely]] {
    return *value;
  }
  auto* made = new Value(Make());
  if (cached.compare_exchange_strong(value, made)) return *made;
  delete made;
  return *value;
}

}  // namespace lanewise
