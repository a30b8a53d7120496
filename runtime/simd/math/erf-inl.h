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

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> ErfInline(D d, hn::Vec<D> x, Pause... pause) {
  const auto one = Constant(d, 1);
  const auto a = AtMost(d, Magnitude(d, x), Pick<D>(4, 6));
  auto small = mixed::MulAdd(a, Polynomial(d, mixed::Mul(a, a), Coefficients<D>::kErfSmall), a);
  auto log_erfc = Polynomial(d, mixed::Sub(a, one), Coefficients<D>::kErfLarge);
  (pause(small, log_erfc), ...);
  const auto large = mixed::Sub(one, math::ExpNonPositive(d, log_erfc));
  return hn::CopySignToAbs(mixed::IfThenElse(mixed::Lt(a, one), small, large), x);
}

// For a = |x| and t = 2.375 / (a + 2), erfc(a) = t exp(t - a^2 - 2 ln 2 + P(t)). Those
// constants keep |P| under 0.06, so P's own rounding hardly counts, and n can be chosen without it.
template <class D, class... Pause>
HWY_INLINE hn::Vec<D> ErfcInline(D d, hn::Vec<D> x, Pause... pause) {
  constexpr auto kZero = Pick<D>(10.206, 27.311);  // The exponent is kExpZero here.
  const auto two = Constant(d, 2), numerator = Constant(d, 2.375);
  const auto a = kHasScaleInstruction ? Magnitude(d, x) : AtMost(d, Magnitude(d, x), kZero);
  const auto t = mixed::Div(numerator, mixed::Add(a, two));

  auto k = mixed::MulAdd(mixed::NegMulAdd(a, a, t), Constant(d, kLog2E),
                         Constant(d, kScaleDownRounder<D> - 2));
  const auto n = mixed::Sub(k, Constant(d, kScaleDownRounder<D>));
  const auto whole = mixed::NegMulAdd(n, Constant(d, kLn2Hi<D>), Constant(d, -2 * kLn2Hi<D>));
  const auto r_hi = mixed::Add(Residual(d, a, a, whole), t);

  // t was rounded twice. Its residual, times the result's sensitivity to it, joins the exponent.
  // The small terms go into P's constant, off the longest chain.
  const auto& c = Coefficients<D>::kErfc;
  const auto rest = mixed::NegMulAdd(t, two, numerator);
  auto residual = Residual(d, t, a, rest);
  if constexpr (!HWY_NATIVE_FMA) {  // Wins back what the unfused steps lose.
    residual = mixed::Add(residual,
                          SumError(mixed::Vector(numerator), mixed::Mul(t, Constant(d, -2)), rest));
  }
  const auto sensitivity = mixed::MulAdd(t, Constant(d, 0.46), Constant(d, 0.42));
  const auto constant = mixed::MulAdd(
      residual, sensitivity, mixed::NegMulAdd(n, Constant(d, kLn2Lo<D>), Constant(d, c[0])));
  const auto v = mixed::Sub(t, Constant(d, 0.625));
  const auto r_lo = mixed::MulAdd(Polynomial<1>(d, v, c), v, constant);
  auto r = mixed::Add(r_hi, r_lo);
  (pause(k, r), ...);

  const auto factor = mixed::Mul(t, Constant(d, kPrescale<D>));
  const auto unscaled = AccurateMulAdd(d, factor, Expm1Reduced(d, r), factor);
  const auto y = ScaleDown(d, unscaled, k, mixed::Gt(a, Constant(d, kZero)));
  return IfNegative(d, x, mixed::Sub(two, y), y);
}

}  // namespace detail

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Erf(D d, hn::Vec<D> x, Pause... pause) {
  return detail::InlineIfShort<detail::ErfInline<D, Pause...>>(d, x, pause...);
}

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Erfc(D d, hn::Vec<D> x, Pause... pause) {
  return detail::InlineIfShort<detail::ErfcInline<D, Pause...>>(d, x, pause...);
}

// erfc(-x / sqrt 2) / 2, so that GELU is x NormalCdf(x). Rounding that formula's argument costs
// about x^2 ULP for negative x however good Erfc is, and allowing the like here halves the work.
// Within 3 ULP for x >= 0, and 6 + 3 x^2 ULP below.
template <class D, class... Pause>
HWY_INLINE hn::Vec<D> NormalCdf(D d, hn::Vec<D> x, Pause... pause) {
  using namespace detail;
  using C = Coefficients<D>;
  constexpr auto kZero = Pick<D>(14.315, 38.658);  // -a h is the exponent of kExpZero here.
  const auto a = kHasScaleInstruction ? Magnitude(d, x) : AtMost(d, Magnitude(d, x), kZero);
  auto ratio = mixed::Div(Polynomial(d, a, C::kCdf), Polynomial(d, a, C::kCdfDenominator));

  // The tail beyond a is 2^(-a h) / 2. For f64 the ratio is a factor of that, and not a part of h.
  hn::Vec<D> h;
  if constexpr (kIsF32<D>) {
    const auto intercept = mixed::Add(ratio, Constant(d, C::kCdfLine[0]));
    h = mixed::MulAdd(a, Constant(d, C::kCdfLine[1]), intercept);
  } else {
    h = mixed::Mul(a, Constant(d, kLog2E / 2));
  }
  const auto rounder = Constant(d, kScaleDownRounder<D>);
  auto k = mixed::NegMulAdd(a, h, rounder);
  auto f = hn::NegMulSub(a, h, mixed::Sub(k, rounder));
  constexpr hn::TFromD<D> kHalf = kPrescale<D> / 2;
  hn::Vec<D> p;
  if constexpr (kIsF32<D>) {
    (pause(k, f), ...);
    p = mixed::MulAdd(Horner(d, f, C::kExp2, kHalf), f, Constant(d, kHalf));
  } else {
    (pause(ratio, f), ...);
    const auto factor = mixed::Mul(ratio, Constant(d, kHalf));
    p = hn::MulAdd(hn::Mul(factor, f), Polynomial(d, f, C::kExp2), factor);
  }
  const auto tail = ScaleDown(d, p, k, mixed::Gt(a, Constant(d, kZero)));
  return IfNegative(d, x, tail, mixed::Sub(Constant(d, 1), tail));
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
