// Pow: exp(y log |x|), with the logarithm and the product each carried in two parts.
#if defined(LANEWISE_SIMD_MATH_POW_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_POW_INL_H_
#undef LANEWISE_SIMD_MATH_POW_INL_H_
#else
#define LANEWISE_SIMD_MATH_POW_INL_H_
#endif

#include "runtime/simd/math/exp-inl.h"
#include "runtime/simd/math/log-inl.h"
#include "runtime/simd/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

namespace detail {

// Returns log(a) rounded, and sets `lo` to the rest, which is NaN unless the logarithm is finite.
// With a = 2^e m and s = (m - 1) / (m + 1), log(a) = e ln 2 + 2 (s + s^3 / 3 + s^5 P(s^2)).
template <class D, class Pause>
HWY_INLINE hn::Vec<D> LogInTwoParts(D d, hn::Vec<D> a, hn::Vec<D>& lo, Pause pause) {
  const auto two = Splat(d, 2);
  hn::Vec<D> e;
  const auto f = hn::Sub(SplitExponent(d, a, e), Splat(d, 1));
  const auto inverse = hn::Div(Splat(d, 1), hn::Add(f, two));
  auto s = hn::Mul(f, inverse);
  auto s_lo = hn::Mul(Residual(d, s, f, hn::NegMulAdd(s, two, f)), inverse);
  pause(e, s, s_lo);

  const auto z = hn::Mul(s, s);
  const auto cube = hn::Mul(s, z);
  const auto cube_lo = hn::MulAdd(s, ProductError(d, s, s, z), ProductError(d, s, z, cube));
  const auto one_third = Splat(d, 1.0 / 3);
  const auto third = hn::Mul(cube, one_third);
  const auto third_lo = hn::Mul(hn::Add(Residual(d, third, Splat(d, 3), cube), cube_lo), one_third);

  // s_lo counts by the derivative of atanh, which is about 1 + z + z^2.
  auto tail = hn::Add(hn::MulAdd(s_lo, hn::MulAdd(z, z, z), s_lo), third_lo);
  const auto leading = hn::Add(s, third);
  tail = hn::Add(tail, SumError(s, third, leading));
  tail = hn::MulAdd(hn::Mul(cube, z), Polynomial(d, z, Coefficients<D>::kAtanh), tail);

  const auto whole = hn::Mul(e, hn::Set(d, kLn2Hi<D>));
  const auto log_m = hn::Add(leading, leading);
  const auto sum = hn::Add(whole, log_m);
  const auto small = hn::MulAdd(e, hn::Set(d, kLn2Lo<D>), SumError(whole, log_m, sum));
  const auto rest = hn::MulAdd(tail, two, small);
  const auto hi = hn::Add(sum, rest);
  lo = SumError(sum, rest, hi);
  return hn::IfThenElse(hn::IsFinite(e), hi, e);
}

// |x|^y from the two parts of log |x|, except that 0^0, inf^0, NaN^0 and 1^NaN are NaN.
template <class D>
HWY_INLINE hn::Vec<D> PowOfMagnitude(D d, hn::Vec<D> log_hi, hn::Vec<D> log_lo, hn::Vec<D> y) {
  const auto product = hn::Mul(y, log_hi);
  const auto lo = hn::IfThenElseZero(hn::Lt(Magnitude(d, product), hn::Set(d, -kExpZero<D>)),
                                     hn::MulAdd(y, log_lo, ProductError(d, y, log_hi, product)));
  const auto hi = ClampExpArgument(d, product);
  const auto rounder = hn::Set(d, kScaleRounder<D>);
  const auto k = hn::MulAdd(hi, Splat(d, kLog2E), rounder);
  const auto n = hn::Sub(k, rounder);
  const auto r = hn::Add(hn::NegMulAdd(n, hn::Set(d, kLn2Hi<D>), hi),
                         hn::NegMulAdd(n, hn::Set(d, kLn2Lo<D>), lo));
  return Scale(d, hn::Add(Expm1Reduced(d, r), Splat(d, 1)), k, hi);
}

}  // namespace detail

template <class D, class FirstPause, class SecondPause>
HWY_INLINE hn::Vec<D> Pow(D d, hn::Vec<D> x, hn::Vec<D> y, FirstPause first, SecondPause second) {
  using namespace detail;
  hn::Vec<D> log_lo;
  auto log_hi = LogInTwoParts(d, Magnitude(d, x), log_lo, first);
  second(log_hi, log_lo);

  const auto zero = hn::Zero(d), one = Splat(d, 1);
  // Every larger exponent, infinity included, acts like this even integer.
  y = AtMost(d, AtLeast(d, y, -0x1p64), 0x1p64);
  auto result = PowOfMagnitude(d, log_hi, log_lo, y);

  const auto half = hn::Mul(y, Splat(d, 0.5));
  const auto integer = hn::Eq(hn::Trunc(y), y);
  const auto odd = hn::AndNot(hn::Eq(hn::Trunc(half), half), integer);
  result = hn::CopySignToAbs(result, hn::IfThenElseZero(odd, x));
  const auto negative = hn::And(hn::Lt(x, zero), hn::IsFinite(x));
  result = hn::IfThenElse(hn::AndNot(integer, negative), hn::NaN(d), result);
  return hn::IfThenElse(hn::Or(hn::Eq(x, one), hn::Eq(y, zero)), one, result);
}

// One shared copy serves the steps that do not pause.
template <class D>
[[gnu::const]] HWY_NOINLINE hn::Vec<D> Pow(D d, hn::Vec<D> x, hn::Vec<D> y) {
  const auto none = [](auto&... /*vectors*/) {};
  return math::Pow(d, x, y, none, none);
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
