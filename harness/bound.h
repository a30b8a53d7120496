// The set of results that the numeric contract allows for one value.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "runtime/scalar.h"

namespace lanewise::harness {

// The value type of the element type `T`.
template <class T>
using ValueOf = decltype(Scalars::Widen(T{}));

template <class T>
using Wide = Scalars::Wider<T>;

// `<`, but with -0 before +0.
template <class T>
bool Before(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (a == b) return std::signbit(a) && !std::signbit(b);
  }
  return a < b;
}

// An interval of the value type `T`, and perhaps NaN. Empty when default-constructed.
template <class T>
struct Bound {
  T lo{};
  T hi{};
  bool number = false;  // Whether the interval is part of the set.
  bool nan = false;
  // Of a product: before rounding, as an FMA sees it, it may lie just outside the interval.
  bool below = false;
  bool above = false;

  static Bound Of(T value) {
    const bool is_nan = Scalars::Ne(value, value);
    return {value, value, !is_nan, is_nan};
  }

  static Bound Anything() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity)
      return {-Limits::infinity(), Limits::infinity(), true, true};
    return {Limits::min(), Limits::max(), true};
  }

  bool IsPoint() const { return number && !nan && !Before(lo, hi); }

  bool Contains(T value) const {
    if (Scalars::Ne(value, value)) return nan;
    return number && !Before(value, lo) && !Before(hi, value);
  }

  void Include(T value) {
    if (Scalars::Ne(value, value)) {
      nan = true;
      return;
    }
    if (!number || Before(value, lo)) lo = value;
    if (!number || Before(hi, value)) hi = value;
    number = true;
  }

  void Include(const Bound& other) {
    nan |= other.nan;
    if (!other.number) return;
    Include(other.lo);
    Include(other.hi);
  }

  // The set before a product was rounded.
  Bound Unrounded() const {
    Bound result = {lo, hi, number, nan};
    if constexpr (std::is_floating_point_v<T>) {
      if (below) result.lo = std::nextafter(lo, -std::numeric_limits<T>::infinity());
      if (above) result.hi = std::nextafter(hi, std::numeric_limits<T>::infinity());
    }
    return result;
  }
};

// The members of a set at which a function that is monotonic on each side of zero has its
// extremes. Of a few integers, all.
template <class T>
class Corners {
 public:
  explicit Corners(const Bound<T>& set) {
    if (set.number) {
      Add(set.lo);
      if (Before(set.lo, set.hi)) AddRest(set);
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (set.nan) {
        Add(std::numeric_limits<T>::quiet_NaN());
        Add(-std::numeric_limits<T>::quiet_NaN());
      }
    }
  }

  // Whether the corners of a set of integers are all its members.
  static bool AreAll(const Bound<T>& set) {
    return static_cast<uint64_t>(set.hi) - static_cast<uint64_t>(set.lo) < kMost;
  }

  const T* begin() const { return values_.data(); }
  const T* end() const { return values_.data() + count_; }

 private:
  static constexpr int kMost = 6;

  void Add(T value) { values_[count_++] = value; }

  void AddRest(const Bound<T>& set) {
    Add(set.hi);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::signbit(set.lo) != std::signbit(set.hi)) {
        Add(-T{0});
        Add(T{0});
      }
    } else if constexpr (!std::is_same_v<T, bool>) {
      if (AreAll(set)) {
        for (T value = set.lo + 1; value < set.hi; ++value) Add(value);
      } else if (set.Contains(0)) {
        Add(0);
      }
    }
  }

  std::array<T, kMost> values_;
  int count_ = 0;
};

}  // namespace lanewise::harness
