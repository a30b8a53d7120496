// The IR's elementwise operations on vectors. Their meaning is in dsl/ops.py.
#if defined(LANEWISE_RUNTIME_SIMD_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_LANES_INL_H_
#undef LANEWISE_RUNTIME_SIMD_LANES_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_LANES_INL_H_
#endif

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/simd/convert-inl.h"
#include "runtime/simd/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// `Widest` is double if any value has 64 bits, else float. `kLive` estimates how many vectors are
// in registers at once, which on RVV decides how many registers each may span.
template <class Widest, int kLive>
class Lanes {
 public:
  static constexpr int kGroupLog2 = HWY_TARGET != HWY_RVV ? 0 : (kLive <= 7 ? 2 : kLive <= 15);
  using D = hn::ScalableTag<Widest, kGroupLog2>;
  using Mask = hn::Mask<D>;
  template <class V>
  using TagOf = hn::Rebind<hn::TFromV<V>, D>;

  static HWY_INLINE int64_t count() { return static_cast<int64_t>(hn::Lanes(D())); }

  template <class T>
  static HWY_INLINE auto Set(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return hn::SetMask(D(), value);
    } else {
      return hn::Set(hn::Rebind<T, D>(), value);
    }
  }

  // Elements of type T, as in memory, from a vector or a mask.
  template <class T, class V>
  static HWY_INLINE auto Elements(V a) {
    if constexpr (kIsMask<V>) {
      return Narrow<T>(D(), Where(a, Set(1), Set(0)));
    } else if constexpr (std::is_same_v<T, bool>) {
      return Elements<bool>(Cast<bool>(a));
    } else {
      return Narrow<T>(D(), a);
    }
  }

  template <class T, class V>
  static HWY_INLINE auto Cast(V a) {
    if constexpr (!std::is_same_v<T, bool>) {
      return Widen<T>(D(), Elements<T>(a));
    } else if constexpr (kIsMask<V>) {
      return a;
    } else {
      return Ne(a, hn::Zero(TagOf<V>()));
    }
  }

  template <class V>
  static HWY_INLINE V Where(Mask mask, V a, V b) {
    if constexpr (kIsMask<V>) {
      return hn::Or(hn::And(mask, a), hn::AndNot(mask, b));
    } else {
      return hn::IfThenElse(MaskFor(TagOf<V>(), D(), mask), a, b);
    }
  }

  // A condition that Lift has taken out of the loop.
  template <bool kCondition, class V>
  static HWY_INLINE V Where(std::bool_constant<kCondition> /*lifted*/, V a, V b) {
    return kCondition ? a : b;
  }

  // clang-format off
  template <class V> static HWY_INLINE V Add(V a, V b) { return hn::Add(a, b); }
  template <class V> static HWY_INLINE V Sub(V a, V b) { return hn::Sub(a, b); }
  template <class V> static HWY_INLINE V Mul(V a, V b) { return hn::Mul(a, b); }
  template <class V> static HWY_INLINE V Neg(V a) { return hn::Neg(a); }
  template <class V> static HWY_INLINE V Abs(V a) { return Magnitude(a); }
  template <class V> static HWY_INLINE V Sqrt(V a) { return hn::Sqrt(a); }
  template <class V> static HWY_INLINE V MulAdd(V a, V b, V c) { return hn::MulAdd(a, b, c); }
  template <class V> static HWY_INLINE V MulSub(V a, V b, V c) { return hn::MulSub(a, b, c); }
  template <class V> static HWY_INLINE V NegMulAdd(V a, V b, V c) { return hn::NegMulAdd(a, b, c); }
  template <class V> static HWY_INLINE V CopySign(V a, V b) { return hn::CopySign(a, b); }
  template <class V> static HWY_INLINE V Floor(V a) { return KeepSign(hn::Floor(a), a); }
  template <class V> static HWY_INLINE V Ceil(V a) { return KeepSign(hn::Ceil(a), a); }
  template <class V> static HWY_INLINE V Round(V a) { return KeepSign(hn::Round(a), a); }

  template <class V> static HWY_INLINE V Exp(V a) { return math::Exp(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V ExpNonPositive(V a) { return math::ExpNonPositive(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Expm1(V a) { return math::Expm1(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Log(V a) { return math::Log(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Log1p(V a) { return math::Log1p(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Tanh(V a) { return math::Tanh(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Erf(V a) { return math::Erf(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Erfc(V a) { return math::Erfc(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V NormalCdf(V a) { return math::NormalCdf(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Sin(V a) { return math::Sin(TagOf<V>(), a); }
  template <class V> static HWY_INLINE V Cos(V a) { return math::Cos(TagOf<V>(), a); }

  template <class V> static HWY_INLINE V And(V a, V b) { return hn::And(a, b); }
  template <class V> static HWY_INLINE V Or(V a, V b) { return hn::Or(a, b); }
  template <class V> static HWY_INLINE V Xor(V a, V b) { return hn::Xor(a, b); }
  template <class V> static HWY_INLINE V Not(V a) { return hn::Not(a); }

  template <class V> static HWY_INLINE Mask Eq(V a, V b) { return Shared<V>(hn::Eq(a, b)); }
  // Highway's Ne is false for NaN on some targets.
  template <class V> static HWY_INLINE Mask Ne(V a, V b) { return hn::Not(Eq(a, b)); }
  template <class V> static HWY_INLINE Mask Lt(V a, V b) { return Shared<V>(hn::Lt(a, b)); }
  template <class V> static HWY_INLINE Mask Le(V a, V b) { return Shared<V>(hn::Le(a, b)); }
  template <class V> static HWY_INLINE Mask IsNan(V a) { return Shared<V>(hn::IsNaN(a)); }
  template <class V> static HWY_INLINE Mask IsFinite(V a) { return Shared<V>(hn::IsFinite(a)); }
  // clang-format on

  // EMU128's Div gives 0 for a zero divisor.
  template <class V>
  static HWY_INLINE V Div(V a, V b) {
    if constexpr (HWY_TARGET == HWY_EMU128) {
      return LaneByLane(TagOf<V>(), [](auto x, auto y) { return x / y; }, a, b);
    } else {
      return hn::Div(a, b);
    }
  }

  template <class V>
  static HWY_INLINE V Sign(V a) {
    const TagOf<V> d;
    return hn::IfThenElse(hn::Gt(a, hn::Zero(d)), hn::Set(d, 1),
                          hn::IfThenElse(hn::Lt(a, hn::Zero(d)), hn::Set(d, -1), a));
  }

  // On x86, Min and Max give `b` for ties and NaNs; elsewhere only a comparison is sure to.
  template <class V>
  static HWY_INLINE V Minimum(V a, V b) {
    if constexpr (!kIsFloat<V>) return hn::Min(a, b);
    return KeepNan(a, HWY_ARCH_X86 ? hn::Min(a, b) : hn::IfThenElse(hn::Lt(a, b), a, b));
  }

  template <class V>
  static HWY_INLINE V Maximum(V a, V b) {
    if constexpr (!kIsFloat<V>) return hn::Max(a, b);
    return KeepNan(a, HWY_ARCH_X86 ? hn::Max(a, b) : hn::IfThenElse(hn::Gt(a, b), a, b));
  }

  template <class V>
  static HWY_INLINE V Fma(V a, V b, V c) {
    if constexpr (HWY_NATIVE_FMA) {
      return hn::MulAdd(a, b, c);
    } else {
      return LaneByLane(TagOf<V>(), [](auto... lanes) { return std::fma(lanes...); }, a, b, c);
    }
  }

  template <class V>
  static HWY_INLINE V Pow(V base, V exponent) {
    const TagOf<V> d;
    if constexpr (kIsFloat<V>) {
      return math::Pow(d, base, exponent);
    } else {
      const V one = hn::Set(d, 1);
      const auto inverts = hn::Lt(exponent, hn::Zero(d));
      V power = hn::IfThenZeroElse(hn::And(inverts, hn::Ne(Abs(base), one)), one);
      exponent = hn::IfThenElse(inverts, hn::And(exponent, one), exponent);
      while (!hn::AllTrue(d, hn::Eq(exponent, hn::Zero(d)))) {
        power = hn::IfThenElse(hn::TestBit(exponent, one), hn::Mul(power, base), power);
        base = hn::Mul(base, base);
        exponent = hn::ShiftRight<1>(exponent);
      }
      return power;
    }
  }

  template <class V>
  static HWY_INLINE V FloorDiv(V a, V b) {
    const TagOf<V> d;
    const V zero = hn::Zero(d);
    const V one = hn::Set(d, 1);
    // Dividing by 0 or -1 could trap, and in both cases the answer is the product.
    const auto multiplies = hn::Or(hn::Eq(b, zero), hn::Eq(b, hn::Neg(one)));
    const V truncated = hn::Div(a, hn::IfThenElse(multiplies, one, b));
    const auto rounded_up = hn::And(hn::Ne(hn::Mul(truncated, b), a), hn::Lt(hn::Xor(a, b), zero));
    return hn::IfThenElse(multiplies, hn::Mul(a, b),
                          hn::Sub(truncated, hn::IfThenElseZero(rounded_up, one)));
  }

  template <class V>
  static HWY_INLINE V Mod(V a, V b) {
    return hn::IfThenZeroElse(hn::Eq(b, hn::Zero(TagOf<V>())),
                              hn::Sub(a, hn::Mul(FloorDiv(a, b), b)));
  }

  template <class V>
  static HWY_INLINE V ShiftLeft(V a, V count) {
    const V limited = LimitShift(count);
    return hn::IfThenElseZero(hn::Eq(limited, count), hn::Shl(a, limited));
  }

  template <class V>
  static HWY_INLINE V ShiftRight(V a, V count) {
    return hn::Shr(a, LimitShift(count));
  }

 private:
  template <class V>
  static constexpr bool kIsMask = std::is_same_v<V, Mask>;
  template <class V>
  static constexpr bool kIsFloat = hwy::IsFloat<hn::TFromV<V>>();

  template <class V>
  static HWY_INLINE Mask Shared(hn::Mask<TagOf<V>> mask) {
    return MaskFor(D(), TagOf<V>(), mask);
  }

  template <class V>
  static HWY_INLINE V KeepNan(V a, V otherwise) {
    if constexpr (kIsFloat<V>) return hn::IfThenElse(hn::Eq(a, a), otherwise, a);
    return otherwise;
  }

  // Where Highway emulates rounding, a zero result can lose its sign.
  template <class V>
  static HWY_INLINE V KeepSign(V rounded, V a) {
    constexpr bool kEmulated = (HWY_TARGET & (HWY_SSE2 | HWY_RVV | HWY_EMU128)) != 0;
    return kEmulated ? hn::CopySign(rounded, a) : rounded;
  }

  // Counts that are negative or too large become the largest valid one.
  template <class V>
  static HWY_INLINE V LimitShift(V count) {
    const hn::RebindToUnsigned<TagOf<V>> du;
    const auto largest = hn::Set(du, 8 * sizeof(hn::TFromV<V>) - 1);
    return hn::BitCast(TagOf<V>(), hn::Min(hn::BitCast(du, count), largest));
  }
};

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
