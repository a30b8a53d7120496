// Reducers over Bounds: each gives every result that any allowed order of evaluation could.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "harness/bound.h"
#include "harness/exact_sum.h"
#include "runtime/scalar.h"

namespace lanewise::harness {

enum class Summation : uint8_t {
  kPairwise,  // Short runs in order, then a tree.
  kBlocked,   // A matmul: blocks in order, and their sums in order.
  kFlushing,  // Likewise, and subnormal terms and partial sums may become zero.
};

// The most roundings that one of `count` terms may pass through.
inline int64_t SumDepth(Summation summation, int64_t count) {
  constexpr int64_t kLongestRun = 256;
  constexpr int64_t kLongestBlock = 1024;
  constexpr int64_t kShortestBlock = 128;
  const auto levels = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(count)));
  return std::min(count - 1, summation == Summation::kPairwise
                                 ? kLongestRun + levels
                                 : kLongestBlock + count / kShortestBlock);
}

// A sum that is zero may have either sign.
template <class T>
Bound<T> WithBothZeros(Bound<T> set) {
  if (set.number && set.lo <= 0 && set.hi >= 0) set.Include({-T{0}, T{0}, true});
  return set;
}

template <class T, Summation kSummation>
class FloatSumBound {
 public:
  [[gnu::noinline]] void Add(Bound<T> term) {
    ++count_;
    nan_ |= term.nan;
    number_ &= term.number;
    if (!term.number) return;
    term = term.Unrounded();
    lo_ += term.lo;
    hi_ += term.hi;
    if (term.lo < 0) negative_ -= term.lo;
    if (term.hi > 0) positive_ += term.hi;
  }

  [[gnu::noinline]] Bound<T> Result() const {
    using Limits = std::numeric_limits<T>;
    if (!number_) return Bound<T>::Of(Limits::quiet_NaN());
    // The second part covers this class's own rounding.
    const Wide<T> growth =
        std::max<int64_t>(SumDepth(kSummation, count_), 0) * Wide<T>{0.501} * Limits::epsilon() +
        count_ * std::numeric_limits<Wide<T>>::epsilon();
    const bool may_fall = negative_ * (1 + growth) > Limits::max();
    const bool may_rise = positive_ * (1 + growth) > Limits::max();
    Wide<T> error = growth * (negative_ + positive_);
    if (kSummation == Summation::kFlushing) error += 2 * count_ * Wide<T>{Limits::min()};

    Bound<T> result = {-Limits::infinity(), Limits::infinity(), true};
    result.nan = nan_ || (may_fall && may_rise);
    // An infinite term makes `error` infinite. It settles the sum if it is certain.
    if (!may_fall) result.lo = static_cast<T>(std::isinf(lo_) ? lo_ : lo_ - error);
    if (!may_rise) result.hi = static_cast<T>(std::isinf(hi_) ? hi_ : hi_ + error);
    if (lo_ == Limits::infinity()) result.lo = Limits::infinity();
    if (hi_ == -Limits::infinity()) result.hi = -Limits::infinity();
    if (negative_ == 0) result.lo = std::max(result.lo, T{0});
    if (positive_ == 0) result.hi = std::min(result.hi, T{0});
    return WithBothZeros(result);
  }

 private:
  Wide<T> lo_ = 0;
  Wide<T> hi_ = 0;
  Wide<T> negative_ = 0;  // The most that the negative terms can come to, as a magnitude.
  Wide<T> positive_ = 0;
  int64_t count_ = 0;
  bool number_ = true;
  bool nan_ = false;
};

template <class T>
class IntegerSumBound {
 public:
  void Add(Bound<T> term) {
    lo_ += term.lo;
    hi_ += term.hi;
  }

  Bound<int64_t> Result() const {
    const auto lo = static_cast<int64_t>(lo_);
    const auto hi = static_cast<int64_t>(hi_);
    const bool wraps_apart = lo - lo_ != hi - hi_;
    return wraps_apart ? Bound<int64_t>::Anything() : Bound<int64_t>{lo, hi, true};
  }

 private:
  __int128 lo_ = 0;
  __int128 hi_ = 0;
};

template <class T>
class ExactSumBound {
 public:
  [[gnu::noinline]] void Add(Bound<T> term) {
    nan_ |= term.nan;
    points_ &= term.IsPoint() || !term.number;
    lo_.Add(term.number ? term.lo : std::numeric_limits<T>::quiet_NaN());
    hi_.Add(term.number ? term.hi : std::numeric_limits<T>::quiet_NaN());
  }

  [[gnu::noinline]] Bound<T> Result() const {
    Bound<T> result = Bound<T>::Of(lo_.Result());
    if (!points_) {
      result.Include(hi_.Result());
      if (result.nan || std::isinf(result.hi - result.lo)) return Bound<T>::Anything();
    }
    result.nan |= nan_;
    return WithBothZeros(result);
  }

 private:
  ExactSum<T> lo_;
  ExactSum<T> hi_;
  bool points_ = true;
  bool nan_ = false;
};

// `max` or `min`, or with `kPosition` `argmax` or `argmin`.
template <class T, bool kGreatest, bool kPosition>
class ExtremeBound {
 public:
  [[gnu::noinline]] void Add(Bound<T> term) {
    const int64_t position = count_++;
    if (settled_) return;
    const T worst = kGreatest ? term.lo : term.hi;
    const T best = kGreatest ? term.hi : term.lo;
    const bool first = position == 0;
    const bool must_win = first || (!nan_ && (!term.number || Better(worst, best_)));
    if (must_win) positions_.lo = position;
    if (must_win || term.nan || Better(best, worst_)) positions_.hi = position;
    nan_ |= term.nan;
    settled_ = !term.number;
    if (first || Better(worst, worst_)) worst_ = worst;
    if (first || Better(best, best_)) best_ = best;
    if (term.Contains(T{0})) zeros_.Include(T{0});
    if (term.Contains(Scalars::Neg(T{0}))) zeros_.Include(Scalars::Neg(T{0}));
  }

  auto Result() const {
    if constexpr (kPosition) {
      return positions_;
    } else {
      Bound<T> result = {.nan = nan_};
      if (settled_) return result;
      result.Include(worst_);
      result.Include(best_);
      if (result.lo <= 0 && result.hi >= 0) result.Include(zeros_);
      return result;
    }
  }

 private:
  static bool Better(T a, T b) { return kGreatest ? a > b : a < b; }

  T worst_{};  // The extreme so far lies between these two.
  T best_{};
  Bound<T> zeros_;  // Zeros of both signs are equal, so any that was seen may win.
  Bound<int64_t> positions_ = Bound<int64_t>::Of(0);
  int64_t count_ = 0;
  bool nan_ = false;
  bool settled_ = false;  // A term was certainly NaN.
};

}  // namespace lanewise::harness
