// One side of a stage, outer or inner: its dimensions, and how they are cut into blocks.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/driver/binding.h"
#include "runtime/program.h"

namespace lanewise {

struct Dimension {
  int64_t size;
  std::array<int64_t, kMaxArraySlots> strides;  // By slot, in bytes; of an index, in positions.
};

// A box within a side: one position of the dimensions before the split one, a range of that one,
// and the whole of those after it.
struct Block {
  std::array<int64_t, kMaxDimensions> start;  // Up to and including the split dimension.
  int64_t extent;                             // Along the split dimension.
  int64_t count;                              // Positions in the box.
};

class Side {
 public:
  // Dimensions are borrowed. The last one varies fastest.
  void Append(Dimension& dimension) { dimensions_[rank_++] = &dimension; }
  int rank() const { return rank_; }
  Dimension& operator[](int i) const { return *dimensions_[i]; }
  const Dimension& last() const { return *dimensions_[rank_ - 1]; }

  // An insertion sort by `key(dimension)`: stable, and it does not allocate.
  template <class Key>
  void Sort(const Key& key) {
    for (int i = 1; i < rank_; ++i) {
      for (int j = i; j > 0 && key(*dimensions_[j]) < key(*dimensions_[j - 1]); --j) {
        std::swap(dimensions_[j], dimensions_[j - 1]);
      }
    }
  }
  // Joins neighbours that every array steps through as one.
  void Merge(std::span<const Slot> arrays);
  void SwapLastTwo() { std::swap(dimensions_[rank_ - 1], dimensions_[rank_ - 2]); }
  // Gives `outer` all dimensions but the last.
  void Yield(Side& outer);

  // The number of positions, or -1 if that passes kMaxCount.
  int64_t Size() const;
  bool IsConstant(int slot) const;

  // Makes blocks of at most `most` positions. A block spans several dimensions only where it would
  // otherwise have fewer than `least`, since then some arrays must be staged.
  void Cut(int64_t most, int64_t least);
  // Then reorders them, so that each piece of the last dimension meets every position of the one
  // before it in turn.
  void HoldPieces() { holds_pieces_ = split_ > 0 && split_ == rank_ - 1; }
  int split() const { return split_; }
  int64_t blocks() const { return blocks_; }
  int64_t capacity() const { return step_ * tail_; }
  void Locate(int64_t index, Block& block) const;
  // How many blocks from this one on differ only by steps of the dimension before the split one.
  int64_t SeriesFrom(const Block& block) const {
    const bool has_series = split_ > 0 && (holds_pieces_ || pieces_ == 1);
    return has_series ? dimensions_[split_ - 1]->size - block.start[split_ - 1] : 1;
  }
  // How many positions, in C order, come before `block`.
  int64_t Rank(const Block& block) const;

  int64_t Offset(const Block& block, int slot) const {
    int64_t offset = 0;
    for (int i = 0; i <= split_; ++i) offset += block.start[i] * dimensions_[i]->strides[slot];
    return offset;
  }

  // Whether one stride, that of the last dimension, takes `slot` through a whole block.
  bool IsEvenlySpaced(int slot) const {
    for (int i = split_; i + 1 < rank_; ++i) {
      if (!Continues(*dimensions_[i], *dimensions_[i + 1], slot)) return false;
    }
    return true;
  }

 private:
  static bool Continues(const Dimension& outer, const Dimension& inner, int slot) {
    return outer.strides[slot] == inner.strides[slot] * inner.size;
  }

  std::array<Dimension*, kMaxDimensions + 1> dimensions_;
  int rank_ = 0;
  int split_;
  bool holds_pieces_;
  int64_t step_;    // A full block's extent along the split dimension.
  int64_t tail_;    // Positions in the dimensions after it.
  int64_t pieces_;  // Blocks along it.
  int64_t blocks_;
};

inline int64_t CeilDiv(int64_t a, int64_t b) { return a <= b ? 1 : (a + b - 1) / b; }

}  // namespace lanewise
