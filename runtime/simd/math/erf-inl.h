// Erf and Erfc.
#if defined(LANEWISE_SIMD_MATH_ERF_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_ERF_INL_H_
#undef LANEWISE_SIMD_MATH_ERF_INL_H_
#else
#define LANEWISE_SIMD_MATH_ERF_INL_H_
#endif

#include "runtime/simd/math/exp-inl.h"
#include "runtime/simd/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

namespace detail {

template <class D>
HWY_INLINE hn::Vec<D> ErfInline(D d, hn::Vec<D> x) {
  const auto one = Splat(d, 1);
  const auto a = AtMost(d, hn::Abs(x), Pick<D>(4, 6));
  const auto small = hn::MulAdd(a, Polynomial(d, hn::Mul(a, a), Coefficients<D>::kErfSmall), a);
  const auto log_erfc = Polynomial(d, hn::Sub(a, one), Coefficients<D>::kErfLarge);
  const auto large = hn::Sub(one, math::ExpNonPositive(d, log_erfc));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(a, one), small, large), x);
}

// For a = |x| and t = 2.375 / (a + 2), erfc(a) = t exp(t - a^2 - 2 ln 2 + P(t)). That numerator
// keeps |P| under 0.06, so P's own rounding hardly counts, and n can be chosen before P is known.
template <class D>
HWY_INLINE hn::Vec<D> ErfcInline(D d, hn::Vec<D> x) {
  constexpr auto kZero = Pick<D>(10.206, 27.311);  // The exponent is kExpZero here.
  const auto two = Splat(d, 2), numerator = Splat(d, 2.375);
  const auto a = kHasScaleInstruction ? hn::Abs(x) : AtMost(d, hn::Abs(x), kZero);
  const auto t = hn::Div(numerator, hn::Add(a, two));

  const auto k =
      hn::MulAdd(hn::NegMulAdd(a, a, t), Splat(d, kLog2E), hn::Set(d, kScaleDownRounder<D> - 2));
  const auto n = hn::Sub(k, hn::Set(d, kScaleDownRounder<D>));
  const auto whole = hn::NegMulAdd(n, hn::Set(d, kLn2Hi<D>), hn::Set(d, -2 * kLn2Hi<D>));
  const auto r_hi = hn::Add(Residual(d, a, a, whole), t);

  // t was rounded twice. Its residual, times the result's sensitivity to it, joins the exponent.
  const auto residual = Residual(d, t, a, hn::NegMulAdd(t, two, numerator));
  const auto sensitivity = hn::MulAdd(t, Splat(d, 0.46875), Splat(d, 0.4296875));
  const auto p = Polynomial(d, hn::Sub(t, Splat(d, 0.625)), Coefficients<D>::kErfc);
  const auto r_lo = hn::MulAdd(residual, sensitivity, hn::NegMulAdd(n, hn::Set(d, kLn2Lo<D>), p));

  const auto factor = hn::Mul(t, hn::Set(d, kPrescale<D>));
  const auto unscaled = hn::MulAdd(factor, Expm1Reduced(d, hn::Add(r_hi, r_lo)), factor);
  const auto y = ScaleDown(d, unscaled, k, hn::Gt(a, hn::Set(d, kZero)));
  return hn::IfNegativeThenElse(x, hn::Sub(two, y), y);
}

}  // namespace detail

template <class D>
HWY_INLINE hn::Vec<D> Erf(D d, hn::Vec<D> x) {
  return detail::InlineIfF32<detail::ErfInline<D>>(d, x);
}

template <class D>
HWY_INLINE hn::Vec<D> Erfc(D d, hn::Vec<D> x) {
  return detail::InlineIfF32<detail::ErfcInline<D>>(d, x);
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
