// Erf, Erfc and NormalCdf.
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
  const auto a = AtMost(d, Magnitude(d, x), Pick<D>(4, 6));
  const auto small = hn::MulAdd(a, Polynomial(d, hn::Mul(a, a), Coefficients<D>::kErfSmall), a);
  const auto log_erfc = Polynomial(d, hn::Sub(a, one), Coefficients<D>::kErfLarge);
  const auto large = hn::Sub(one, math::ExpNonPositive(d, log_erfc));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(a, one), small, large), x);
}

// For a = |x| and t = 2.375 / (a + 2), erfc(a) = t exp(t - a^2 - 2 ln 2 + P(t)). Those
// constants keep |P| under 0.06, so P's own rounding hardly counts, and n can be chosen without it.
template <class D>
HWY_INLINE hn::Vec<D> ErfcInline(D d, hn::Vec<D> x) {
  constexpr auto kZero = Pick<D>(10.206, 27.311);  // The exponent is kExpZero here.
  const auto two = Splat(d, 2), numerator = Splat(d, 2.375);
  const auto a = kHasScaleInstruction ? Magnitude(d, x) : AtMost(d, Magnitude(d, x), kZero);
  const auto t = hn::Div(numerator, hn::Add(a, two));

  const auto k =
      hn::MulAdd(hn::NegMulAdd(a, a, t), Splat(d, kLog2E), hn::Set(d, kScaleDownRounder<D> - 2));
  const auto n = hn::Sub(k, hn::Set(d, kScaleDownRounder<D>));
  const auto whole = hn::NegMulAdd(n, hn::Set(d, kLn2Hi<D>), hn::Set(d, -2 * kLn2Hi<D>));
  const auto r_hi = hn::Add(Residual(d, a, a, whole), t);

  // t was rounded twice. Its residual, times the result's sensitivity to it, joins the exponent.
  // The small terms go into P's constant, off the longest chain.
  const auto& c = Coefficients<D>::kErfc;
  const auto rest = hn::NegMulAdd(t, two, numerator);
  auto residual = Residual(d, t, a, rest);
  if constexpr (!HWY_NATIVE_FMA) {  // Wins back what the unfused steps lose.
    residual = hn::Add(residual, SumError(numerator, hn::Mul(t, Splat(d, -2)), rest));
  }
  const auto sensitivity = hn::MulAdd(t, Splat(d, 0.46), Splat(d, 0.42));
  const auto constant =
      hn::MulAdd(residual, sensitivity, hn::NegMulAdd(n, hn::Set(d, kLn2Lo<D>), hn::Set(d, c[0])));
  const auto v = hn::Sub(t, Splat(d, 0.625));
  const auto r_lo = hn::MulAdd(Polynomial<1>(d, v, c), v, constant);

  const auto factor = hn::Mul(t, hn::Set(d, kPrescale<D>));
  const auto unscaled = AccurateMulAdd(d, factor, Expm1Reduced(d, hn::Add(r_hi, r_lo)), factor);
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

// erfc(-x / sqrt 2) / 2, so that GELU is x NormalCdf(x). Rounding that formula's argument costs
// about x^2 ULP for negative x however good Erfc is, and allowing the like here halves the f32
// work. Within 3 ULP for x >= 0, and 6 + 3 x^2 ULP below.
template <class D>
HWY_INLINE hn::Vec<D> NormalCdf(D d, hn::Vec<D> x) {
  using namespace detail;
  if constexpr (kIsF32<D>) {
    using C = Coefficients<D>;
    constexpr float kZero = 14.315f;  // -a h is the exponent of kExpZero here.
    const auto a = kHasScaleInstruction ? Magnitude(d, x) : AtMost(d, Magnitude(d, x), kZero);
    const auto ratio = hn::Div(Horner(d, a, C::kCdf), Horner(d, a, C::kCdfDenominator));
    const auto h =
        hn::MulAdd(a, hn::Set(d, C::kCdfLine[1]), hn::Add(ratio, hn::Set(d, C::kCdfLine[0])));

    // The tail beyond a is 2^(-a h) / 2.
    const auto rounder = hn::Set(d, kScaleDownRounder<D>);
    const auto k = hn::NegMulAdd(a, h, rounder);
    const auto f = hn::NegMulSub(a, h, hn::Sub(k, rounder));
    constexpr float kHalf = kPrescale<D> / 2;
    const auto p = hn::MulAdd(Horner(d, f, C::kExp2, kHalf), f, hn::Set(d, kHalf));
    const auto tail = ScaleDown(d, p, k, hn::Gt(a, hn::Set(d, kZero)));
    return hn::IfNegativeThenElse(x, tail, hn::Sub(Splat(d, 1), tail));
  } else {
    return hn::Mul(math::Erfc(d, hn::Mul(x, Splat(d, -0x1.6a09e667f3bcdp-1))), Splat(d, 0.5));
  }
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
