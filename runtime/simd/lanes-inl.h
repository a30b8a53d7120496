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
#include <utility>

#include "hwy/highway.h"
#include "runtime/simd/convert-inl.h"
#include "runtime/simd/math/math-inl.h"
#include "runtime/simd/math/mixed-inl.h"
#include "runtime/simd/unpacked-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// `Widest` is double if any value has 64 bits, an integer of 8 or 16 bits if that holds every
// value, and else float. SVE and RVV, which load narrow elements into wide lanes, take float for
// the integers. `kLive` estimates how many vectors are in registers at once, which on RVV decides
// how many registers each may span.
//
// Where an operation has several operands, all but one may be what `Set` returns.
template <class Widest, int kLive>
class Lanes {
 public:
  static constexpr int kGroupLog2 = HWY_TARGET != HWY_RVV ? 0 : (kLive <= 7 ? 2 : kLive <= 15);
  using Lane = std::conditional_t<(HWY_HAVE_SCALABLE || HWY_TARGET_IS_SVE) && sizeof(Widest) < 4,
                                  float, Widest>;
  using D = hn::ScalableTag<Lane, kGroupLog2>;
  using Mask = hn::Mask<D>;
  template <class A>
  using VectorFor = decltype(mixed::Vector(std::declval<A>()));
  template <class A>
  using TagOf = hn::Rebind<hn::TFromV<VectorFor<A>>, D>;

  static HWY_INLINE int64_t count() { return static_cast<int64_t>(hn::Lanes(D())); }

  template <class T>
  static HWY_INLINE auto Set(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return hn::SetMask(D(), value);
    } else if constexpr (kHasSmallLanes<D>) {
      return mixed::Scalar<D>{static_cast<Lane>(value)};
    } else {
      return mixed::Scalar<hn::Rebind<T, D>>{value};
    }
  }

  // Any operand as a vector. A mask gives 0 and 1.
  template <class A>
  static HWY_INLINE auto Number(A a) {
    if constexpr (kIsMask<A>) {
      return Where(a, Set(1), Set(0));
    } else {
      return mixed::Vector(a);
    }
  }

  // The vector that a store to elements of type T narrows.
  template <class T, class V>
  static HWY_INLINE auto ToStore(V a) {
    if constexpr (std::is_same_v<T, bool>) {
      return Number(Cast<bool>(a));
    } else {
      return Number(a);
    }
  }

  // Elements of type T, as in memory, from a vector or a mask.
  template <class T, class V>
  static HWY_INLINE auto Elements(V a) {
    return Narrow<T>(D(), ToStore<T>(a));
  }

  template <class T, class V>
  static HWY_INLINE auto Cast(V a) {
    if constexpr (kUnpacked<T>) {
      return RoundUnpacked<T>(D(), Number(a));
    } else if constexpr (std::is_same_v<T, BF16>) {
      return RoundToBF16(hn::Rebind<float, D>(), ToOddF32(D(), Number(a)));
    } else if constexpr (kHasSmallLanes<D> && !std::is_same_v<T, bool>) {
      return Saturated<T>(D(), Number(a));
    } else if constexpr (!std::is_same_v<T, bool>) {
      return Widen<T>(D(), Elements<T>(a));
    } else if constexpr (kIsMask<V>) {
      return a;
    } else {
      return Ne(a, Constant<V>(0));
    }
  }

  template <class A, class B>
  static HWY_INLINE auto Where(Mask mask, A a, B b) {
    if constexpr (kIsMask<A>) {
      return hn::Or(hn::And(mask, a), hn::AndNot(mask, b));
    } else {
      return mixed::IfThenElse(MaskFor(TagOf<A>(), D(), mask), a, b);
    }
  }

  // A condition that Lift has taken out of the loop.
  template <bool kCondition, class A, class B>
  static HWY_INLINE auto Where(std::bool_constant<kCondition> /*lifted*/, A a, B b) {
    return kCondition ? mixed::Vector(a) : mixed::Vector(b);
  }

  // clang-format off
  template <class A, class B> static HWY_INLINE auto Add(A a, B b) { return mixed::Add(a, b); }
  template <class A, class B> static HWY_INLINE auto Sub(A a, B b) { return mixed::Sub(a, b); }
  template <class A, class B> static HWY_INLINE auto Mul(A a, B b) { return mixed::Mul(a, b); }
  template <class V> static HWY_INLINE V Neg(V a) { return hn::Neg(a); }
  template <class V> static HWY_INLINE V Abs(V a) { return Magnitude(a); }
  template <class V> static HWY_INLINE V Sqrt(V a) { return hn::Sqrt(a); }
  template <class A, class B, class C> static HWY_INLINE auto MulAdd(A a, B b, C c) { return mixed::MulAdd(a, b, c); }
  template <class A, class B, class C> static HWY_INLINE auto MulSub(A a, B b, C c) { return mixed::MulSub(a, b, c); }
  template <class A, class B, class C> static HWY_INLINE auto NegMulAdd(A a, B b, C c) { return mixed::NegMulAdd(a, b, c); }
  template <class A, class B> static HWY_INLINE auto CopySign(A a, B b) { return hn::CopySign(Number(a), Number(b)); }
  template <class V> static HWY_INLINE V Floor(V a) { return KeepSign(hn::Floor(a), a); }
  template <class V> static HWY_INLINE V Ceil(V a) { return KeepSign(hn::Ceil(a), a); }
  template <class V> static HWY_INLINE V Round(V a) { return KeepSign(hn::Round(a), a); }

  template <class V, class... Pause> static HWY_INLINE V Exp(V a, Pause... pause) { return math::Exp(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V ExpNonPositive(V a, Pause... pause) { return math::ExpNonPositive(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Expm1(V a, Pause... pause) { return math::Expm1(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Log(V a, Pause... pause) { return math::Log(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Log1p(V a, Pause... pause) { return math::Log1p(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Tanh(V a, Pause... pause) { return math::Tanh(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Erf(V a, Pause... pause) { return math::Erf(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Erfc(V a, Pause... pause) { return math::Erfc(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V NormalCdf(V a, Pause... pause) { return math::NormalCdf(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Gate(V x, V z, Pause... pause) { return math::Gate(TagOf<V>(), x, z, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Sin(V a, Pause... pause) { return math::Sin(TagOf<V>(), a, pause...); }
  template <class V, class... Pause> static HWY_INLINE V Cos(V a, Pause... pause) { return math::Cos(TagOf<V>(), a, pause...); }

  template <class A, class B> static HWY_INLINE auto And(A a, B b) { return mixed::And(a, b); }
  template <class A, class B> static HWY_INLINE auto Or(A a, B b) { return mixed::Or(a, b); }
  template <class A, class B> static HWY_INLINE auto Xor(A a, B b) { return mixed::Xor(a, b); }
  template <class V> static HWY_INLINE V Not(V a) { return hn::Not(a); }

  template <class A, class B> static HWY_INLINE Mask Eq(A a, B b) { return Shared<A>(mixed::Eq(a, b)); }
  // Highway's Ne is false for NaN on some targets.
  template <class A, class B> static HWY_INLINE Mask Ne(A a, B b) { return hn::Not(Eq(a, b)); }
  template <class A, class B> static HWY_INLINE Mask Lt(A a, B b) { return Shared<A>(mixed::Lt(a, b)); }
  template <class A, class B> static HWY_INLINE Mask Le(A a, B b) { return Shared<A>(mixed::Le(a, b)); }
  template <class V> static HWY_INLINE Mask IsNan(V a) { return Shared<V>(hn::IsNaN(a)); }
  template <class V> static HWY_INLINE Mask IsFinite(V a) { return Shared<V>(hn::IsFinite(a)); }
  // clang-format on

  // EMU128's Div gives 0 for a zero divisor.
  template <class A, class B>
  static HWY_INLINE auto Div(A a, B b) {
    if constexpr (HWY_TARGET == HWY_EMU128) {
      return LaneByLane(TagOf<A>(), [](auto x, auto y) { return x / y; }, Number(a), Number(b));
    } else {
      return mixed::Div(a, b);
    }
  }

  template <class V>
  static HWY_INLINE V Sign(V a) {
#if HWY_TARGET_IS_SVE  // Only one pipe compares.
    if constexpr (kIsFloat<V>) {
      const V one = hn::Set(TagOf<V>(), 1);
      return hn::IfThenElse(svacgt(svptrue_b8(), a, hn::Zero(TagOf<V>())),
                            hn::CopySignToAbs(one, a), a);
    }
#endif
    const auto zero = Constant<V>(0);
    return mixed::IfThenElse(mixed::Gt(a, zero), Constant<V>(1),
                             mixed::IfThenElse(mixed::Lt(a, zero), Constant<V>(-1), a));
  }

  template <class A, class B>
  static HWY_INLINE auto Minimum(A a, B b) {
    return Extreme</*kGreatest=*/false>(Number(a), b);
  }

  template <class A, class B>
  static HWY_INLINE auto Maximum(A a, B b) {
    return Extreme</*kGreatest=*/true>(Number(a), b);
  }

  // Maximum or Minimum for a fold, where any NaN will do. Before AVX-512 a blend would compete with
  // the comparisons for their two pipes.
  template <bool kGreatest, class A, class V>
  static HWY_INLINE V Furthest(A a, V so_far) {
    const V value = Number(a);
    if constexpr (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 && kIsFloat<V>) {
      const V extreme = kGreatest ? hn::Max(value, so_far) : hn::Min(value, so_far);
      return hn::Or(extreme, hn::VecFromMask(TagOf<V>(), hn::IsNaN(value)));
    } else {
      return Extreme<kGreatest>(value, so_far);
    }
  }

  // The same for floats without a sign, whose bits are in their order, with NaN last.
  template <class V>
  static HWY_INLINE V LargerMagnitude(V a, V b) {
    const hn::RebindToSigned<TagOf<V>> di;
    return hn::BitCast(TagOf<V>(), hn::Max(hn::BitCast(di, a), hn::BitCast(di, b)));
  }

  template <class A, class B, class C>
  static HWY_INLINE auto Fma(A a, B b, C c) {
    if constexpr (HWY_NATIVE_FMA) {
      return mixed::MulAdd(a, b, c);
    } else {
      const auto fma = [](auto... lanes) { return std::fma(lanes...); };
      return LaneByLane(TagOf<A>(), fma, Number(a), Number(b), Number(c));
    }
  }

  template <class A, class B, class... Pause, class V = VectorFor<A>>
  static HWY_INLINE V Pow(A a, B b, [[maybe_unused]] Pause... pauses) {
    const TagOf<V> d;
    V base = Number(a);
    V exponent = Number(b);
    if constexpr (kIsFloat<V>) {
      return math::Pow(d, base, exponent, pauses...);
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

  template <class A, class B, class V = VectorFor<A>>
  static HWY_INLINE V FloorDiv(A dividend, B divisor) {
    const TagOf<V> d;
    const V a = Number(dividend);
    const V b = Number(divisor);
    const V zero = hn::Zero(d);
    const V one = hn::Set(d, 1);
    // Dividing by 0 or -1 could trap, and in both cases the answer is the product.
    const auto multiplies = hn::Or(hn::Eq(b, zero), hn::Eq(b, hn::Neg(one)));
    const V truncated = hn::Div(a, hn::IfThenElse(multiplies, one, b));
    const auto rounded_up = hn::And(hn::Ne(hn::Mul(truncated, b), a), hn::Lt(hn::Xor(a, b), zero));
    return hn::IfThenElse(multiplies, hn::Mul(a, b),
                          hn::Sub(truncated, hn::IfThenElseZero(rounded_up, one)));
  }

  template <class A, class B>
  static HWY_INLINE auto Mod(A a, B b) {
    return hn::IfThenZeroElse(mixed::Eq(Number(b), Constant<B>(0)), Sub(a, Mul(FloorDiv(a, b), b)));
  }

  // In small lanes, a count is a constant that is less than their width.
  template <class A, class B>
  static HWY_INLINE auto ShiftLeft(A a, B count) {
    if constexpr (kHasSmallLanes<D>) {
      return hn::ShiftLeftSame(a, count.value);
    } else {
      const auto limited = LimitShift(Number(count));
      return hn::IfThenElseZero(mixed::Eq(limited, count), hn::Shl(Number(a), limited));
    }
  }

  template <class A, class B>
  static HWY_INLINE auto ShiftRight(A a, B count) {
    if constexpr (kHasSmallLanes<D>) {
      return hn::ShiftRightSame(a, count.value);
    } else {
      return hn::Shr(Number(a), LimitShift(Number(count)));
    }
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

  template <class A>
  static HWY_INLINE mixed::Scalar<TagOf<A>> Constant(int value) {
    return {static_cast<hn::TFromD<TagOf<A>>>(value)};
  }

  // `a` if it is beyond `b` or NaN, else `b`.
  template <bool kGreatest, class V, class B>
  static HWY_INLINE V Extreme(V a, B b) {
    if constexpr (!kIsFloat<V>) {
      return kGreatest ? hn::Max(a, Number(b)) : hn::Min(a, Number(b));
    } else {
      if constexpr (mixed::kIsScalar<B>) {
        if (__builtin_constant_p(b.value) && b.value == b.value) {
          // Only a tie of zeros shows which operand was taken.
          if (b.value == 0) {
            return mixed::IfThenElse(kGreatest ? mixed::Le(a, b) : mixed::Le(b, a), b, a);
          }
          return kGreatest ? math::detail::AtLeast(TagOf<V>(), a, b.value)
                           : math::detail::AtMost(TagOf<V>(), a, b.value);
        }
      }
      // On x86, Min and Max give `b` for ties and NaNs; elsewhere only a comparison is sure to.
      if constexpr (HWY_ARCH_X86) {
        const V extreme = kGreatest ? hn::Max(a, Number(b)) : hn::Min(a, Number(b));
        return hn::IfThenElse(hn::Eq(a, a), extreme, a);
      } else {
        const auto is_beyond = kGreatest ? mixed::Gt(a, b) : mixed::Lt(a, b);
        return mixed::IfThenElse(hn::Or(is_beyond, hn::IsNaN(a)), a, b);
      }
    }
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
