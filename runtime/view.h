// The arrays that typed kernel functions take.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <ranges>
#include <span>
#include <type_traits>

#include "runtime/array.h"
#include "runtime/dtype.h"

namespace lanewise {

// Sizes or strides: a braced list, or any contiguous range of int64_t.
struct Extents : std::span<const int64_t> {
  using std::span<const int64_t>::span;
  Extents(std::initializer_list<int64_t> list) : span(list.begin(), list.size()) {}
};

// A non-owning strided view of `T`s; `const T` for an input. Making one never fails: a kernel
// reports what is wrong with it.
template <class T>
class View {
 public:
  // One axis, from a std::span, std::vector, std::array or the like.
  template <std::ranges::contiguous_range Range>
    requires std::is_constructible_v<std::span<T>, Range>
  View(Range&& range)  // NOLINT(google-explicit-constructor, bugprone-forwarding-*)
      : View(std::ranges::data(range), {std::ranges::ssize(range)}) {}

  // Contiguous in C order. With an empty shape, a single value.
  View(T* data, Extents shape) : data_(data), rank_(static_cast<int>(shape.size())) {
    int64_t stride = sizeof(T);
    for (int axis = std::min(rank_, kMaxRank) - 1; axis >= 0; --axis) {
      shape_[axis] = shape[axis];
      strides_[axis] = stride;
      stride = Times(stride, shape[axis]);
    }
  }

  // `strides` count elements, one for each axis. They may be negative, and zero in an input.
  View(T* data, Extents shape, Extents strides) : View(data, shape) {
    if (strides.size() != shape.size()) rank_ = -1;
    for (int axis = 0; axis < std::min(rank_, kMaxRank); ++axis) {
      strides_[axis] = Times(strides[axis], sizeof(T));
    }
  }

  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  View(const View<Mutable>& other)  // NOLINT(google-explicit-constructor)
      : View(other.array()) {}

  // `array` must have elements of type T.
  explicit View(const Array& array)
      : data_(static_cast<T*>(array.data)), rank_(array.rank), packed_(array.packed) {
    std::copy_n(array.shape, std::clamp(rank_, 0, kMaxRank), shape_.begin());
    std::copy_n(array.strides, std::clamp(rank_, 0, kMaxRank), strides_.begin());
  }

  // For a call by name. The result points into this view.
  Array array() const {
    using Element = std::remove_const_t<T>;
    return {const_cast<Element*>(data_),
            DTypeOf(Element{}),
            !std::is_const_v<T>,
            rank_,
            shape_.data(),
            strides_.data(),
            packed_};
  }

 private:
  // Saturates, so that a call refuses the view.
  static int64_t Times(int64_t a, int64_t b) {
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<int64_t>::max() : product;
  }

  T* data_;
  int rank_;
  const PackedArray* packed_ = nullptr;
  std::array<int64_t, kMaxRank> shape_;
  std::array<int64_t, kMaxRank> strides_;  // In bytes.
};

template <std::ranges::contiguous_range Range>
View(Range&&) -> View<std::remove_reference_t<std::ranges::range_reference_t<Range>>>;

// A view of one value, with no axes.
template <class T>
View<T> Single(T& value) {
  return {&value, Extents()};
}

// The same, for a call by name.
template <class T>
Array SingleArray(T& value) {
  using Element = std::remove_const_t<T>;
  return {
      const_cast<Element*>(&value), DTypeOf(Element{}), !std::is_const_v<T>, 0, nullptr, nullptr};
}

}  // namespace lanewise
