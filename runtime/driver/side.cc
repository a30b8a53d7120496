#include "runtime/driver/side.h"

#include <algorithm>

namespace lanewise {

void Side::Merge(std::span<const Slot> arrays) {
  int kept = 0;
  for (int i = 0; i < rank_; ++i) {
    bool joins = kept > 0;
    for (int slot = 0; joins && slot < std::ssize(arrays); ++slot) {
      joins = Continues(*dimensions_[kept - 1], *dimensions_[i], slot);
    }
    if (joins) dimensions_[i]->size *= dimensions_[--kept]->size;
    dimensions_[kept++] = dimensions_[i];
  }
  rank_ = kept;
}

void Side::Yield(Side& outer) {
  for (int i = 0; i + 1 < rank_; ++i) outer.Append(*dimensions_[i]);
  dimensions_[0] = dimensions_[rank_ - 1];
  rank_ = 1;
}

int64_t Side::Size() const {
  int64_t size = 1;
  for (int i = 0; i < rank_; ++i) {
    if (!Scale(size, dimensions_[i]->size)) return -1;
  }
  return size;
}

bool Side::IsConstant(int slot) const {
  return std::all_of(dimensions_.begin(), dimensions_.begin() + rank_,
                     [&](const Dimension* dimension) { return dimension->strides[slot] == 0; });
}

void Side::Cut(int64_t most, int64_t least) {
  split_ = rank_ - 1;
  holds_pieces_ = false;
  tail_ = 1;
  while (split_ > 0 && tail_ * dimensions_[split_]->size < std::min(least, most / 2)) {
    tail_ *= dimensions_[split_--]->size;
  }
  const int64_t size = dimensions_[split_]->size;
  step_ = size * tail_ <= most ? size : most / tail_;
  blocks_ = pieces_ = CeilDiv(size, step_);
  for (int i = 0; i < split_; ++i) blocks_ *= dimensions_[i]->size;
}

void Side::Locate(int64_t index, Block& block) const {
  // The dimension that is `i`th in the order of blocks.
  const auto nth = [&](int i) { return holds_pieces_ && i >= split_ - 1 ? 2 * split_ - 1 - i : i; };
  for (int i = split_; i > 0; --i) {
    const int64_t count = nth(i) == split_ ? pieces_ : dimensions_[nth(i)]->size;
    block.start[nth(i)] = index % count;
    index /= count;
  }
  block.start[nth(0)] = index;
  block.start[split_] *= step_;
  block.extent = std::min(step_, dimensions_[split_]->size - block.start[split_]);
  block.count = block.extent * tail_;
}

int64_t Side::Rank(const Block& block) const {
  int64_t rank = 0;
  for (int i = 0; i <= split_; ++i) rank = rank * dimensions_[i]->size + block.start[i];
  return rank * tail_;
}

}  // namespace lanewise
