// The arithmetic of the scalar loop that benchmarks compare with: what one would write by hand.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "harness/exact_sum.h"
#include "runtime/dtype.h"
#include "runtime/scalar.h"

namespace lanewise::harness {

class Plain : public Scalars {
 public:
  template <class T>
  using Value = T;
  template <class T>
  using Output = T;

  // clang-format off
  template <class T> static auto Load(T element) { return Widen(element); }
  template <class T, class V> static auto Cast(V a) { return Widen(Store<T>(a)); }
  template <class T> static T Flushable(T a) { return a; }
  // clang-format on

  // Scalars::Narrow takes any value type through f64, which would flatter every 16-bit kernel.
  template <class T, class V>
  static T Store(V value) {
    if constexpr (std::is_same_v<V, float> && std::is_same_v<T, BF16>) {
      const auto bits = std::bit_cast<uint32_t>(value);
      const uint32_t rounded =
          std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
      return {static_cast<uint16_t>(rounded)};
    } else if constexpr (std::is_same_v<V, float> && std::is_same_v<T, F16>) {
      const float magnitude = std::abs(value);
      if (!(magnitude >= 0x1p-14F && magnitude < 65520)) return Narrow<F16>(value);
      const auto bits = std::bit_cast<uint32_t>(magnitude);
      const uint32_t rounded = (bits - (112U << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
      return {static_cast<uint16_t>(rounded | (std::bit_cast<uint32_t>(value) >> 16 & 0x8000))};
    } else {
      return Narrow<T>(value);
    }
  }

  template <class T>
  class Sum {
   public:
    void Add(T value) { total_ = Scalars::Add<Total>(total_, value); }
    auto Result() const { return total_; }

   private:
    using Total = std::conditional_t<std::is_floating_point_v<T>, T, int64_t>;
    Total total_ = 0;
  };

  template <class T, bool kGreatest, bool kPosition>
  class Extreme {
   public:
    void Add(T value) {
      const bool no_better = kGreatest ? value <= best_ : value >= best_;
      if (count_ == 0 || (!no_better && Eq(best_, best_))) {
        best_ = value;
        position_ = count_;
      }
      ++count_;
    }

    auto Result() const {
      if constexpr (kPosition) {
        return position_;
      } else {
        return best_;
      }
    }

   private:
    T best_{};
    int64_t position_ = 0;
    int64_t count_ = 0;
  };

  // clang-format off
  template <class T> using BlockedSum = Sum<T>;
  template <class T> using FlushingSum = Sum<T>;
  template <class T> using RoundedSum = ExactSum<T>;
  template <class T> using Max = Extreme<T, true, false>;
  template <class T> using Min = Extreme<T, false, false>;
  template <class T> using Argmax = Extreme<T, true, true>;
  template <class T> using Argmin = Extreme<T, false, true>;
  // clang-format on
};

}  // namespace lanewise::harness
