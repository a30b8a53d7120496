// A stage's dimensions and strides in one call, ordered and merged for speed.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/driver/context.h"
#include "runtime/driver/side.h"
#include "runtime/program.h"

namespace lanewise {

class Layout;

// A block of a matrix product: so many positions of two of a layout's dimensions.
struct Window {
  const Layout& whole;
  const Dimension& rows;
  const Dimension& columns;
  int64_t height;
  int64_t width;
  int64_t sums_stride;  // Between the rows of the product's sums.
};

class Layout {
 public:
  // Each side gets at least one dimension. Sizes of 1 are left out, unless there are no others.
  // `a` and `b` stand for the factors of a stage that has a product.
  Layout(const Context& context, const Stage& stage, const Array* a = nullptr,
         const Array* b = nullptr);
  // One dimension on each side, and the origins of the whole.
  Layout(const Stage& stage, const Window& window);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  // The address of the slot's first element, or an index's first value.
  intptr_t origin(int slot) const { return origins_[slot]; }
  std::byte* At(int slot, int64_t offset) const {
    return reinterpret_cast<std::byte*>(origins_[slot] + offset);  // NOLINT(*-no-int-to-ptr)
  }
  void Shift(int slot, int64_t offset) { origins_[slot] += offset; }
  // Takes the origins again from the binding, whose arrays have moved. Not for a product's stage.
  void Rebase(const Context& context);
  // Whether all of its elements are at multiples of their size.
  bool is_aligned(int slot) const { return aligned_[slot]; }

  // How well a dimension suits being the innermost.
  struct Denseness {
    int64_t adjacent;  // Weighs the arrays whose elements are adjacent along it.
    double closeness;  // Less the sum of all strides, likewise weighed.

    auto operator<=>(const Denseness&) const = default;
  };
  Denseness Density(const Dimension& dimension) const;
  // Whether no array's elements change along both of the last two outer dimensions.
  bool MakesPairs() const;

  Side outer;
  Side inner;

 private:
  void Place(const Binding& binding, std::span<const Axis> axes, Side& side);
  void ReadIndex(const Binding& binding, int slot);
  void ReadArray(const Context& context, int slot, const Array* stand_in);
  uint8_t WeightOf(int slot) const;
  Dimension& AppendEmpty(Side& side, int64_t size);

  std::span<const Slot> arrays_;
  int used_ = 0;
  uint32_t placed_ = 0;  // The dimensions that are in `by_number_`.
  std::array<Dimension*, kMaxDimensions> by_number_;
  std::array<intptr_t, kMaxArraySlots> origins_;
  std::array<bool, kMaxArraySlots> aligned_;
  std::array<uint8_t, kMaxArraySlots> weights_;
  std::array<Dimension, kMaxDimensions + 2> storage_;
};

}  // namespace lanewise
