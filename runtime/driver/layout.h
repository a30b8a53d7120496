// A stage's dimensions and strides in one call, ordered and merged for speed.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "runtime/driver/context.h"
#include "runtime/driver/side.h"
#include "runtime/program.h"

namespace lanewise {

class Layout {
 public:
  // Each side gets at least one dimension. Sizes of 1 are left out, unless there are no others.
  Layout(const Context& context, const Stage& stage);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  // The address of the slot's first element; null for an index.
  std::byte* origin(int slot) const { return origins_[slot]; }
  // Whether all of its elements are at multiples of their size.
  bool is_aligned(int slot) const { return aligned_[slot]; }

  Side outer;
  Side inner;

 private:
  void Place(const Context& context, std::span<const Axis> axes, Side& side);
  void ReadStrides(const Context& context, const Slot& slot, int number);
  void AppendEmpty(Side& side, int64_t size);

  std::span<const Slot> arrays_;
  int used_ = 0;
  std::array<Dimension*, kMaxDimensions> by_number_;  // Null where the size is 1.
  std::array<std::byte*, kMaxArraySlots> origins_;
  std::array<bool, kMaxArraySlots> aligned_;
  std::array<Dimension, kMaxDimensions + 2> storage_;
};

}  // namespace lanewise
