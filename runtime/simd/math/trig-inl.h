// Sin and Cos: |x| = n pi / 2 + r, then the sine or cosine of r.
#if defined(LANEWISE_SIMD_MATH_TRIG_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_TRIG_INL_H_
#undef LANEWISE_SIMD_MATH_TRIG_INL_H_
#else
#define LANEWISE_SIMD_MATH_TRIG_INL_H_
#endif

#include "runtime/simd/math/huge_angle.h"
#include "runtime/simd/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

namespace detail {

// sin(n pi / 2 + hi + lo), where k holds n in its low bits.
template <class D>
HWY_INLINE hn::Vec<D> SinReduced(D d, hn::Vec<D> k, hn::Vec<D> hi, hn::Vec<D> lo) {
  const hn::RebindToUnsigned<D> du;
  const auto z = hn::Mul(hi, hi);
  const auto sin_tail = hn::MulAdd(hn::Mul(hi, z), Polynomial(d, z, Coefficients<D>::kSin), lo);
  const auto cos = hn::MulAdd(z, Polynomial(d, z, Coefficients<D>::kCos), Splat(d, 1));
  const auto n = hn::BitCast(du, k);
  const auto odd = hn::RebindMask(d, hn::TestBit(n, hn::Set(du, 1)));
  const auto second_bit = hn::BitCast(d, hn::ShiftLeft<sizeof(hn::TFromD<D>) * 8 - 2>(n));
  return hn::Xor(hn::IfThenElse(odd, cos, hn::Add(hi, sin_tail)),
                 hn::And(second_bit, hn::SignBit(d)));
}

template <class D>
HWY_INLINE hn::Mask<D> IsHugeAngle(D d, hn::Vec<D> a) {
  return hn::And(hn::Gt(a, hn::Set(d, Pick<D>(0x1p17, 0x1p40))), hn::Lt(a, hn::Inf(d)));
}

// y, with sin(a + quadrants * pi / 2) in the lanes where a is huge.
template <class D>
[[gnu::const]] HWY_NOINLINE hn::Vec<D> WithHugeAngles(D d, hn::Vec<D> a, int quadrants,
                                                      hn::Vec<D> y) {
  using T = hn::TFromD<D>;
  auto k = hn::Zero(d), hi = k, lo = k;
  for (auto pending = IsHugeAngle(d, a); !hn::AllFalse(d, pending);) {
    const auto lane = hn::SetOnlyFirst(pending);
    const auto angle =
        math_detail::ReduceHugeAngle(hn::ExtractLane(a, hn::FindKnownFirstTrue(d, pending)));
    k = hn::IfThenElse(lane, hn::Set(d, kRounder<D> + T(angle.quadrant + quadrants)), k);
    hi = hn::IfThenElse(lane, Splat(d, angle.hi), hi);
    lo = hn::IfThenElse(lane, Splat(d, angle.hi - static_cast<T>(angle.hi) + angle.lo), lo);
    pending = hn::AndNot(lane, pending);
  }
  return hn::IfThenElse(IsHugeAngle(d, a), SinReduced(d, k, hi, lo), y);
}

// sin(a + kQuadrants * pi / 2) for a >= 0.
template <int kQuadrants, class D, class... Pause>
HWY_INLINE hn::Vec<D> ShiftedSin(D d, hn::Vec<D> a, Pause... pause) {
  // pi / 2 = first - second - third
  const auto first = hn::Set(d, Pick<D>(0x1.921fb6p+0, 0x1.921fb54442d18p+0));
  const auto second = hn::Set(d, Pick<D>(0x1.777a5cp-25, -0x1.1a62633145c07p-54));
  const auto third = hn::Set(d, Pick<D>(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110));
  const auto rounder = hn::Set(d, kRounder<D> + kQuadrants);
  auto k = hn::MulAdd(a, Splat(d, 0x1.45f306dc9c883p-1), rounder);
  const auto n = hn::Sub(k, rounder);

  const auto rough = Residual(d, n, first, a);  // exact
  const auto step = hn::Mul(n, second);
  auto hi = hn::Add(rough, step);
  const auto step_lo = hn::MulAdd(n, third, ProductError(d, n, second, step));
  auto lo = hn::Add(SumError(rough, step, hi), step_lo);
  (pause(k, hi, lo), ...);
  const auto y = SinReduced(d, k, hi, lo);
  if (HWY_LIKELY(hn::AllFalse(d, IsHugeAngle(d, a)))) return y;
  return WithHugeAngles(d, a, kQuadrants, y);
}

}  // namespace detail

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Sin(D d, hn::Vec<D> x, Pause... pause) {
  const auto y = detail::InlineIfShort<detail::ShiftedSin<0, D, Pause...>>(
      d, detail::Magnitude(d, x), pause...);
  return hn::Xor(y, hn::And(x, hn::SignBit(d)));
}

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Cos(D d, hn::Vec<D> x, Pause... pause) {
  return detail::InlineIfShort<detail::ShiftedSin<1, D, Pause...>>(d, detail::Magnitude(d, x),
                                                                   pause...);
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
