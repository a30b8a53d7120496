// Temporary memory for one call.
#pragma once

#include <cstddef>

#include "runtime/status.h"

namespace lanewise {

// Borrows the calling thread's block of memory and gives it back when destroyed, so repeated calls
// allocate nothing. Leases may nest. A thread keeps at most kRetainedBytes between calls.
class Scratch {
 public:
  static constexpr size_t kAlignment = 64;
  static constexpr size_t kRetainedBytes = size_t{64} << 20;

  static constexpr size_t Aligned(size_t bytes) {
    return (bytes + kAlignment - 1) & ~(kAlignment - 1);
  }

  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { Release(); }

  // Makes data() hold at least `bytes`, of unspecified content.
  Status Reserve(size_t bytes);
  std::byte* data() const { return data_; }
  // Ends the lease early.
  void Release() {
    if (data_ != nullptr) GiveBack();
  }

 private:
  void GiveBack();

  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace lanewise
