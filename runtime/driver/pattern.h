// All that a call's checks and plans take from its arrays, but for their elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "runtime/array.h"
#include "runtime/driver/binding.h"
#include "runtime/kernel.h"
#include "runtime/packed.h"

namespace lanewise {

// Arrays match a pattern if they have its types, shapes, strides and alignment, and meet an output
// only where and as its own did. Checks and plans that held for the one then hold for the other.
class Pattern {
 public:
  static constexpr size_t kMostArrays = 12;

  // Copies the arrays of a checked call, and binds `copies` to the copies. False if one is empty,
  // or there are too many.
  bool Take(const Kernel& kernel, const Binding& original, Binding& copies);

  // Whether `arguments` match. If so, the copies now have their addresses.
  bool Follow(std::span<const Argument> arguments) {
    if (arguments.size() < end_) return false;
    for (Copy& copy : std::span(copies_).first(count_)) {
      const Array* array = std::get_if<Array>(&arguments[copy.number]);
      if (array == nullptr || !copy.Matches(*array)) return false;
      copy.array.data = array->data;
      copy.array.packed = array->packed;
    }
    for (const Spacing& spacing : std::span(spacings_).first(spacing_count_)) {
      const uint64_t distance = AddressOf(*spacing.other) - AddressOf(*spacing.one);
      if (distance - spacing.first > spacing.range) return false;
    }
    return true;
  }

 private:
  static uint64_t AddressOf(const Array& array) { return reinterpret_cast<uintptr_t>(array.data); }
  static uint64_t SerialOf(const Array& array) { return array.packed ? array.packed->serial() : 0; }

  struct Copy {
    bool Matches(const Array& other) const {
      if (other.dtype != array.dtype || other.rank != array.rank ||
          other.writable != array.writable || other.data == nullptr ||
          ((AddressOf(other) ^ AddressOf(array)) & alignment) != 0 || SerialOf(other) != serial) {
        return false;
      }
      if (array.rank == 0) return true;
      if (other.shape == nullptr || other.strides == nullptr) return false;
      for (int i = 0; i < array.rank; ++i) {
        if (other.shape[i] != shape[i] || other.strides[i] != strides[i]) return false;
      }
      return true;
    }

    Array array;
    size_t number;       // Of the parameter.
    uint64_t alignment;  // The address bits that must not change.
    uint64_t serial;     // Of packed weights.
    std::array<int64_t, kMaxRank> shape;
    std::array<int64_t, kMaxRank> strides;
  };

  // For two arrays of which one is written, the distances that need no new check. They wrap around.
  struct Spacing {
    const Array* one;
    const Array* other;
    uint64_t first;
    uint64_t range;
  };

  static Spacing SpacingOf(const Array& one, const Array& other);

  size_t end_;  // One past the last array's number.
  size_t count_;
  size_t spacing_count_;
  std::array<Copy, kMostArrays> copies_;
  std::array<Spacing, kMostArrays * kMostArrays / 2> spacings_;
};

}  // namespace lanewise
