// Loops over a small N-dimensional box that several memories lay out differently.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "runtime/driver/binding.h"

namespace lanewise {

// Byte offsets into a scratch buffer, the array it stands in for, and a lookup's positions.
struct Offsets {
  int64_t buffer;
  int64_t array;
  int64_t positions;

  Offsets After(int64_t steps, const Offsets& strides) const {
    return {buffer + steps * strides.buffer, array + steps * strides.array,
            positions + steps * strides.positions};
  }
};

struct Edge {
  int64_t size;
  Offsets strides;
};

class Box {
 public:
  // Adds a dimension outside all those added so far.
  void Wrap(int64_t size, const Offsets& strides) {
    if (size == 1) return;
    if (rank_ > 0) {
      Edge& last = edges_[rank_ - 1];
      if (strides.buffer == last.strides.buffer * last.size &&
          strides.array == last.strides.array * last.size &&
          strides.positions == last.strides.positions * last.size) {
        last.size *= size;
        return;
      }
    }
    edges_[rank_++] = {size, strides};
  }

  int rank() const { return rank_; }
  Edge innermost() const { return rank_ > 0 ? edges_[0] : Edge{1, {}}; }

  // Calls `visit(offsets, rows, columns)` for each two-dimensional face. Columns are the innermost
  // dimension, and rows the other one along which the array is densest, or else the longest, if
  // that would make a face too small to repay a visit.
  template <class Visit>
  void ForEachFace(const Visit& visit) {
    while (rank_ < 2) edges_[rank_++] = {1, {}};
    for (int i = 2; i < rank_; ++i) {
      if (std::abs(edges_[i].strides.array) < std::abs(edges_[1].strides.array)) {
        std::swap(edges_[i], edges_[1]);
      }
    }
    if (edges_[0].size * edges_[1].size < kSmallestFace) {
      const auto others = std::span(edges_).subspan(1, rank_ - 1);
      std::swap(*std::ranges::max_element(others, {}, &Edge::size), edges_[1]);
    }
    Walk(rank_ - 1, {}, visit);
  }

  // Calls `visit(offsets, columns)` for each line.
  template <class Visit>
  void ForEachLine(const Visit& visit) {
    // All by value, so that the visitor's stores cannot alias them.
    ForEachFace([&](Offsets at, const Edge rows, const Edge columns) {
      const Visit own = visit;
      for (int64_t row = 0; row < rows.size; ++row, Advance(at, rows)) own(at, columns);
    });
  }

  template <class Visit>
  void ForEachElement(const Visit& visit) {
    ForEachLine([visit](Offsets at, const Edge& columns) {
      for (int64_t i = 0; i < columns.size; ++i, Advance(at, columns)) visit(at);
    });
  }

 private:
  static constexpr int64_t kSmallestFace = 48;

  static void Advance(Offsets& at, const Edge& edge) { at = at.After(1, edge.strides); }

  template <class Visit>
  void Walk(int top, Offsets at, const Visit& visit) const {
    if (top == 1) return visit(at, edges_[1], edges_[0]);
    for (int64_t i = 0; i < edges_[top].size; ++i, Advance(at, edges_[top])) {
      Walk(top - 1, at, visit);
    }
  }

  std::array<Edge, kMaxDimensions + 2> edges_;  // Innermost first.
  int rank_ = 0;
};

}  // namespace lanewise
