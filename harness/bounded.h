// The arithmetic of the reference: each operation maps the sets that its operands may lie in to the
// set that the numeric contract allows for its result. Rounding to nearest is monotonic, so a
// correctly rounded operation needs only to be tried at its operands' corners.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "harness/bound.h"
#include "harness/bounded_reducers.h"
#include "runtime/scalar.h"

namespace lanewise::harness {

class Bounded {
  using S = Scalars;
  template <class T>
  using B = Bound<T>;

 public:
  static constexpr int kMathUlps = 3;

  template <class T>
  using Value = B<T>;
  template <class T>
  using Output = B<ValueOf<T>>;

  // clang-format off
  template <class T> [[gnu::noinline]] static Output<T> Load(T a) { return Output<T>::Of(S::Widen(a)); }
  template <class T, class V> static Output<T> Cast(B<V> a) { return Hull(S::Cast<T, V>, a); }
  template <class T, class V> static Output<T> Store(B<V> a) { return Cast<T>(a); }

  template <class T> static B<T> Add(B<T> a, B<T> b) { return Fused(S::Add<T>, a, b); }
  template <class T> static B<T> Sub(B<T> a, B<T> b) { return Fused(S::Sub<T>, a, b); }
  template <class T> static B<T> Abs(B<T> a) { return MayWrap(a) ? a.Anything() : Hull(S::Abs<T>, a); }
  template <class T> static B<T> Sign(B<T> a) { return Hull(S::Sign<T>, a); }
  template <class T> static B<T> Minimum(B<T> a, B<T> b) { return Hull(S::Minimum<T>, a, b); }
  template <class T> static B<T> Maximum(B<T> a, B<T> b) { return Hull(S::Maximum<T>, a, b); }

  template <class T> static B<T> Div(B<T> a, B<T> b) { return Hull(S::Div<T>, a, b); }
  template <class T> static B<T> Sqrt(B<T> a) { return Hull(S::Sqrt<T>, a); }
  template <class T> static B<T> Fma(B<T> a, B<T> b, B<T> c) { return Hull(S::Fma<T>, a, b, c); }
  template <class T> static B<T> CopySign(B<T> a, B<T> b) { return Hull(S::CopySign<T>, a, b); }
  template <class T> static B<T> Floor(B<T> a) { return Hull(S::Floor<T>, a); }
  template <class T> static B<T> Ceil(B<T> a) { return Hull(S::Ceil<T>, a); }
  template <class T> static B<T> Round(B<T> a) { return Hull(S::Round<T>, a); }

  template <class T> static B<T> Exp(B<T> a) { return Monotonic(S::Exp<Wide<T>>, a); }
  template <class T> static B<T> Expm1(B<T> a) { return Monotonic(S::Expm1<Wide<T>>, a); }
  template <class T> static B<T> Tanh(B<T> a) { return Monotonic(S::Tanh<Wide<T>>, a); }
  template <class T> static B<T> Erf(B<T> a) { return Monotonic(S::Erf<Wide<T>>, a); }
  template <class T> static B<T> Erfc(B<T> a) { return Monotonic(S::Erfc<Wide<T>>, a); }
  template <class T> static B<T> Sin(B<T> a) { return Wave(S::Sin<Wide<T>>, a); }
  template <class T> static B<T> Cos(B<T> a) { return Wave(S::Cos<Wide<T>>, a); }

  template <class T> static B<T> FloorDiv(B<T> a, B<T> b) { return Listed(S::FloorDiv<T>, a, b); }
  template <class T> static B<T> Mod(B<T> a, B<T> b) { return Listed(S::Mod<T>, a, b); }
  template <class T> static B<T> ShiftLeft(B<T> a, B<T> b) { return Listed(S::ShiftLeft<T>, a, b); }
  template <class T> static B<T> ShiftRight(B<T> a, B<T> b) { return Listed(S::ShiftRight<T>, a, b); }
  template <class T> static B<T> And(B<T> a, B<T> b) { return Listed(S::And<T>, a, b); }
  template <class T> static B<T> Or(B<T> a, B<T> b) { return Listed(S::Or<T>, a, b); }
  template <class T> static B<T> Xor(B<T> a, B<T> b) { return Listed(S::Xor<T>, a, b); }
  template <class T> static B<T> Not(B<T> a) { return {S::Not(a.hi), S::Not(a.lo), true}; }

  template <class T> static B<bool> Eq(B<T> a, B<T> b) { return And(Le(a, b), Le(b, a)); }
  template <class T> static B<bool> Ne(B<T> a, B<T> b) { return Not(Eq(a, b)); }
  template <class T> static B<bool> Lt(B<T> a, B<T> b) { return Hull(S::Lt<T>, a, b); }
  template <class T> static B<bool> Le(B<T> a, B<T> b) { return Hull(S::Le<T>, a, b); }
  template <class T> static B<bool> IsNan(B<T> a) { return Hull(S::IsNan<T>, a); }
  template <class T> static B<bool> IsFinite(B<T> a) { return Hull(S::IsFinite<T>, a); }

  template <class T> using Sum = std::conditional_t<std::is_floating_point_v<T>,
                                                    FloatSumBound<T, Summation::kPairwise>,
                                                    IntegerSumBound<T>>;
  template <class T> using BlockedSum = FloatSumBound<T, Summation::kBlocked>;
  template <class T> using FlushingSum = FloatSumBound<T, Summation::kFlushing>;
  template <class T> using RoundedSum = ExactSumBound<T>;
  template <class T> using Max = ExtremeBound<T, true, false>;
  template <class T> using Min = ExtremeBound<T, false, false>;
  template <class T> using Argmax = ExtremeBound<T, true, true>;
  template <class T> using Argmin = ExtremeBound<T, false, true>;
  // clang-format on

  template <class T>
  [[gnu::noinline]] static B<T> Where(B<bool> mask, B<T> a, B<T> b) {
    B<T> result;
    if (mask.hi) result.Include(a);
    if (!mask.lo) result.Include(b);
    return result;
  }

  template <class T>
  [[gnu::noinline]] static B<T> Neg(B<T> a) {
    if (MayWrap(a)) return a.Anything();
    B<T> result = Hull(S::Neg<T>, a);
    result.below = a.above;
    result.above = a.below;
    return result;
  }

  template <class T>
  [[gnu::noinline]] static B<T> Mul(B<T> a, B<T> b) {
    if (MayWrap(a, b)) return a.Anything();
    B<T> product = Hull(S::Mul<T>, a, b);
    if constexpr (std::is_floating_point_v<T>) {
      // Below this the residual could underflow.
      constexpr T kTiny = 4 * std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
      if (a.IsPoint() && b.IsPoint() && (std::abs(product.lo) > kTiny || a.lo == 0 || b.lo == 0)) {
        const T residual = std::fma(a.lo, b.lo, -product.lo);
        product.below = residual < 0;
        product.above = residual > 0;
      } else {
        product.below = product.above = product.number;
      }
    }
    return product;
  }

  template <class T>
  static B<T> NormalCdf(B<T> a) {
    using Limits = std::numeric_limits<T>;
    B<T> result = Monotonic(S::NormalCdf<Wide<T>>, a);
    if (a.number && a.lo < 0) {
      const T x = std::max<T>(a.lo, -40);  // Below this the result is 0.
      const T more_ulps = 3 + 3 * x * x;
      const T slack = more_ulps * std::max(result.hi * Limits::epsilon(), Limits::denorm_min());
      result.lo = std::max<T>(result.lo - slack, 0);
      result.hi += slack;
    }
    return result;
  }

  template <class T>
  [[gnu::noinline]] static B<T> Gate(B<T> x, B<T> z) {
    constexpr int kUlps = 5;
    B<T> result;
    ForCorners([&](T a, T b) { result.Include(Near<T>(S::Gate<Wide<T>>(a, b), a == 0, kUlps)); },
               Corners(x), Corners(z));
    return result;
  }

  template <class T>
  static B<T> Log(B<T> a) {
    return a.IsPoint() && a.lo == 1 ? B<T>::Of(0) : Monotonic(S::Log<Wide<T>>, a);
  }

  template <class T>
  static B<T> Log1p(B<T> a) {
    B<T> result = Monotonic(S::Log1p<Wide<T>>, a);
    if (a.Contains(-1)) result.Include(-std::numeric_limits<T>::infinity());
    return result;
  }

  template <class T>
  [[gnu::noinline]] static B<T> Pow(B<T> base, B<T> exponent) {
    if constexpr (std::is_floating_point_v<T>) {
      if (base.lo < 0 && exponent.lo < exponent.hi) return base.Anything();
      const bool points = base.IsPoint() && exponent.IsPoint();
      B<T> result = {.nan = 0 > base.lo && exponent.lo != std::floor(exponent.lo)};
      if (exponent.nan && base.Contains(1)) result.Include(T{1});
      for (const T x : Corners(base)) {
        for (const T y : Corners(exponent)) {
          const bool special = points && (IsSpecial(x) || IsSpecial(y) || x == 1);
          result.Include(Near<T>(S::Pow<Wide<T>>(x, y), special));
        }
      }
      return result;
    } else {
      return Listed(S::Pow<T>, base, exponent);
    }
  }

  // A factor of a matmul that may treat subnormals as zero.
  template <class T>
  static B<T> Flushable(B<T> a) {
    constexpr T kMin = std::numeric_limits<T>::min();
    if (a.number && kMin > a.lo && a.hi > -kMin) a.Include(T{0});
    return a;
  }

 private:
  // The results of `f` at every combination of its operands' corners, and all between.
  template <class R, class... A>
  [[gnu::noinline]] static B<R> Hull(R (*f)(A...), B<A>... operands) {
    if ((operands.IsPoint() && ...)) return B<R>::Of(f(operands.lo...));
    B<R> result;
    ForCorners([&](A... values) { result.Include(f(values...)); }, Corners(operands)...);
    return result;
  }

  template <class Visit, class First, class... Rest>
  static void ForCorners(const Visit& visit, const First& first, const Rest&... rest) {
    for (const auto value : first) {
      if constexpr (sizeof...(Rest) == 0) {
        visit(value);
      } else {
        ForCorners([&](auto... others) { visit(value, others...); }, rest...);
      }
    }
  }

  // For integer operations that are not monotonic.
  template <class T>
  [[gnu::noinline]] static B<T> Listed(T (*f)(T, T), B<T> a, B<T> b) {
    return Corners<T>::AreAll(a) && Corners<T>::AreAll(b) ? Hull(f, a, b) : a.Anything();
  }

  // A sum or difference, into which a product may be fused.
  template <class T>
  [[gnu::noinline]] static B<T> Fused(T (*f)(T, T), B<T> a, B<T> b) {
    return MayWrap(a, b) ? a.Anything() : Hull(f, a.Unrounded(), b.Unrounded());
  }

  // Whether integer arithmetic on these could overflow at a value that is not a corner.
  template <class T, class... Rest>
  static bool MayWrap(const B<T>& first, const Rest&... rest) {
    if constexpr (std::is_floating_point_v<T>) {
      return false;
    } else {
      constexpr T kSafe = T{1} << (std::numeric_limits<T>::digits / 2);
      const auto small = [](const B<T>& a) { return a.lo >= -kSafe && a.hi <= kSafe; };
      return !(Corners<T>::AreAll(first) && ... && Corners<T>::AreAll(rest)) &&
             !(small(first) && ... && small(rest));
    }
  }

  template <class T>
  static bool IsSpecial(T x) {
    return x == 0 || !std::isfinite(x);
  }

  // The values of `truth`'s sign within `ulps` of it. C fixes the result of a special input.
  template <class T>
  [[gnu::noinline]] static B<T> Near(Wide<T> truth, bool special, int ulps = kMathUlps) {
    using Limits = std::numeric_limits<T>;
    if (special || !std::isfinite(truth)) return B<T>::Of(static_cast<T>(truth));
    const Wide<T> size = std::abs(truth);
    // Just under a power of two, the larger ULP keeps the bounds monotonic in `truth`.
    const Wide<T> scale = std::clamp<Wide<T>>(size * (1 + 2 * ulps * Limits::epsilon()),
                                              Limits::min(), Limits::max());
    const Wide<T> error = ulps * std::ldexp(Wide<T>{Limits::epsilon()}, std::ilogb(scale));
    T lo = static_cast<T>(std::max<Wide<T>>(size - error, 0));
    T hi = static_cast<T>(size + error);
    if (lo < size - error) lo = std::nextafter(lo, Limits::infinity());
    if (hi > size + error && std::isfinite(hi)) hi = std::nextafter(hi, T{0});
    hi = std::max(lo, hi);
    return std::signbit(truth) ? B<T>{-hi, -lo, true} : B<T>{lo, hi, true};
  }

  template <class T>
  [[gnu::noinline]] static B<T> Monotonic(Wide<T> (*f)(Wide<T>), B<T> a) {
    B<T> result;
    for (const T x : Corners(a)) result.Include(Near<T>(f(x), a.IsPoint() && IsSpecial(x)));
    return result;
  }

  // Sine or cosine, whose slope is at most 1.
  template <class T>
  [[gnu::noinline]] static B<T> Wave(Wide<T> (*f)(Wide<T>), B<T> a) {
    if (!a.number || !Before(a.lo, a.hi)) return Monotonic(f, a);
    const Wide<T> width = Wide<T>{a.hi} - a.lo;
    const Wide<T> start = std::isfinite(width) ? f(a.lo) : 0;
    B<T> result = Near<T>(std::max<Wide<T>>(start - width, -1), false);
    result.Include(Near<T>(std::min<Wide<T>>(start + width, 1), false));
    result.nan = a.nan || !std::isfinite(width);
    return WithBothZeros(result);
  }
};

}  // namespace lanewise::harness
