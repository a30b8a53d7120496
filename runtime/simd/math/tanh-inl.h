// Tanh: |x| = n ln 2 / 2 + r, joined by the addition formula.
#if defined(LANEWISE_SIMD_MATH_TANH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_TANH_INL_H_
#undef LANEWISE_SIMD_MATH_TANH_INL_H_
#else
#define LANEWISE_SIMD_MATH_TANH_INL_H_
#endif

#include "runtime/simd/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

// With s = 2^n and t = tanh(r), tanh |x| = ((s - 1) + (s + 1) t) / ((s + 1) + (s - 1) t). That is
// exactly t for n = 0, and t is odd, so it needs half the terms that exp would.
template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Tanh(D d, hn::Vec<D> x, Pause... pause) {
  using namespace detail;
  const auto a = AtMost(d, Magnitude(d, x), 20);
  const auto rounder = Constant(d, kRounder<D> + kExponentBias<D>);
  auto k = mixed::MulAdd(a, Constant(d, 2 * kLog2E), rounder);
  // One part of ln 2 is enough: tanh flattens faster than the error grows.
  auto r = mixed::NegMulAdd(mixed::Sub(k, rounder), Constant(d, kLn2 / 2), a);
  (pause(k, r), ...);
  const auto z = mixed::Mul(r, r);
  const auto t = mixed::MulAdd(mixed::Mul(r, z), Polynomial(d, z, Coefficients<D>::kTanh), r);
  const auto s = PowerOfTwo(d, k);
  const auto below = mixed::Sub(s, Constant(d, 1)), above = mixed::Add(s, Constant(d, 1));
  return hn::CopySignToAbs(
      mixed::Div(mixed::MulAdd(above, t, below), mixed::MulAdd(below, t, above)), x);
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
