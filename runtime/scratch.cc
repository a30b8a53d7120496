#include "runtime/scratch.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace lanewise {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

struct Block {
  std::byte* data = nullptr;
  size_t size = 0;
};

// Lets AddressSanitizer catch any access past the first `bytes` of a block.
void Expose([[maybe_unused]] Block block, [[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  __asan_poison_memory_region(block.data, block.size);
  __asan_unpoison_memory_region(block.data, bytes);
#endif
}

// Rounds sizes up, so that slowly growing requests rarely allocate. Returns no block on failure.
Block Allocate(size_t bytes) {
  if (bytes > PTRDIFF_MAX - kHugePage) return {};
  const bool huge = bytes > kHugePage / 2;
  const size_t size = huge ? (bytes + kHugePage - 1) & ~(kHugePage - 1)
                           : std::bit_ceil(std::max(bytes, Scratch::kAlignment));
  void* data = std::aligned_alloc(huge ? kHugePage : Scratch::kAlignment, size);
  if (data == nullptr) return {};
  if (huge) madvise(data, size, MADV_HUGEPAGE);  // Packed matrices then miss the TLB less.
  return {static_cast<std::byte*>(data), size};
}

void Free(Block& block) { std::free(std::exchange(block, {}).data); }

// The blocks that a thread keeps between leases: one for each level of nesting.
class Shelf {
 public:
  // Takes the smallest block that holds `bytes`, or replaces the largest with one that does.
  Block Take(size_t bytes) {
    Block* best = nullptr;
    for (Block& block : blocks_) {
      if (block.size >= bytes && (best == nullptr || block.size < best->size)) best = &block;
    }
    if (best != nullptr) return std::exchange(*best, {});
    Free(Largest());
    return Allocate(bytes);
  }

  void Put(Block block) {
    if (closed_ || block.size > Scratch::kRetainedBytes) return Free(block);
    thread_local const Closer closer{this};
    while (TotalBytes() + block.size > Scratch::kRetainedBytes) Free(Largest());
    Block& slot = *std::ranges::min_element(blocks_, {}, &Block::size);
    if (slot.data != nullptr) Free(slot);
    slot = block;
  }

 private:
  // Empties the shelf when its thread ends. The shelf itself has no destructor, so that a kernel
  // called from a later destructor still finds it.
  struct Closer {
    Shelf* shelf;
    ~Closer() {
      shelf->closed_ = true;
      for (Block& block : shelf->blocks_) Free(block);
    }
  };

  Block& Largest() { return *std::ranges::max_element(blocks_, {}, &Block::size); }

  size_t TotalBytes() const {
    size_t total = 0;
    for (const Block& block : blocks_) total += block.size;
    return total;
  }

  std::array<Block, 4> blocks_ = {};
  bool closed_ = false;
};

constinit thread_local Shelf shelf;

}  // namespace

void Scratch::GiveBack() {
  const Block block = {std::exchange(data_, nullptr), std::exchange(size_, 0)};
  Expose(block, 0);
  shelf.Put(block);
}

Status Scratch::Reserve(size_t bytes) {
  if (bytes > size_) {
    Release();
    const Block block = shelf.Take(bytes);
    data_ = block.data;
    size_ = block.size;
    if (data_ == nullptr) {
      return Error(StatusCode::kOutOfMemory, "cannot allocate ", bytes, " bytes of scratch memory");
    }
  }
  Expose({data_, size_}, bytes);
  return {};
}

}  // namespace lanewise
