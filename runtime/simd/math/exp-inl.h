// Exp, Expm1 and Gate: x = n ln 2 + r, then a polynomial in r, scaled by 2^n.
#if defined(LANEWISE_SIMD_MATH_EXP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_EXP_INL_H_
#undef LANEWISE_SIMD_MATH_EXP_INL_H_
#else
#define LANEWISE_SIMD_MATH_EXP_INL_H_
#endif

#include "runtime/simd/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

namespace detail {

// Scaling by 2^n rounds once, even to a subnormal, so AVX-512's instruction for it and the other
// targets' multiplications give the same bits. Far below the subnormals both reach zero without an
// underflow, which would cost a microcode assist: AVX-512 masks those lanes off, and the others
// clamp the argument to where PowerOfTwo is zero.
inline constexpr bool kHasScaleInstruction = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

// 2^n may be subnormal, but 2^(n + kHeadroom) is not.
template <class D>
inline constexpr int kHeadroom = kMantissaBits<D> + (kIsF32<D> ? 2 : 3);
template <class D>
inline constexpr auto kTwoToHeadroom = Pick<D>(0x1p25, 0x1p55);

// Exp's arguments for n = -(kExponentBias + kHeadroom) and n = kExponentBias + 1.
template <class D>
inline constexpr auto kExpZero = Pick<D>(-105.375, -747.25);
template <class D>
inline constexpr auto kExpInfinite = Pick<D>(89, 710);

// The rounders of Scale and ScaleDown. Both are even, so they break ties alike.
template <class D>
inline constexpr auto kScaleRounder = kRounder<D> + 2 * kExponentBias<D>;
template <class D>
inline constexpr auto kScaleDownRounder = kRounder<D> + kExponentBias<D> + kHeadroom<D>;

// ScaleDown's caller multiplies by this first, which is free when folded into a polynomial.
template <class D>
inline constexpr hn::TFromD<D> kPrescale = kHasScaleInstruction ? 1 : 1 / kTwoToHeadroom<D>;

// p * 2^n, or zero where `vanishes`. g++ would compute those lanes too, unless given the intrinsic.
template <class D>
HWY_INLINE hn::Vec<D> ScaleUnless(D, hn::Mask<D> vanishes, hn::Vec<D> p, hn::Vec<D> n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  [[maybe_unused]] const auto rest = hn::Not(vanishes).raw;
  if constexpr (sizeof(p) == 64 && kIsF32<D>) return {_mm512_maskz_scalef_ps(rest, p.raw, n.raw)};
  if constexpr (sizeof(p) == 64 && !kIsF32<D>) return {_mm512_maskz_scalef_pd(rest, p.raw, n.raw)};
  if constexpr (sizeof(p) == 32 && kIsF32<D>) return {_mm256_maskz_scalef_ps(rest, p.raw, n.raw)};
#endif
  return hn::IfThenZeroElse(vanishes, hn::MulByFloorPow2(p, n));
}

// p / kPrescale * 2^n, where k = n + kScaleDownRounder and n <= 0. `vanishes` marks the lanes that
// only targets without the instruction have clamped.
template <class D>
HWY_INLINE hn::Vec<D> ScaleDown(D d, hn::Vec<D> p, hn::Vec<D> k, hn::Mask<D> vanishes) {
  if constexpr (kHasScaleInstruction) {
    const auto n = mixed::Sub(k, Constant(d, kScaleDownRounder<D>));
    return ScaleUnless(d, vanishes, p, n);
  } else {
    return mixed::Mul(p, PowerOfTwo(d, k));
  }
}

// x limited to the range that Scale needs.
template <class D>
HWY_INLINE hn::Vec<D> ClampExpArgument(D d, hn::Vec<D> x) {
  return AtMost(d, kHasScaleInstruction ? x : AtLeast(d, x, kExpZero<D>), kExpInfinite<D>);
}

// p * 2^n, where k = n + kScaleRounder and n is nearest to x / ln 2.
template <class D>
HWY_INLINE hn::Vec<D> Scale(D d, hn::Vec<D> p, hn::Vec<D> k, hn::Vec<D> x) {
  if constexpr (kHasScaleInstruction) {
    const auto n = mixed::Sub(k, Constant(d, kScaleRounder<D>));
    return ScaleUnless(d, mixed::Lt(x, Constant(d, kExpZero<D>)), p, n);
  } else {
    const hn::RebindToUnsigned<D> du;
    const auto first =
        IfNegative(d, x, Constant(d, 1 / kTwoToHeadroom<D>), Constant(d, kTwoToHeadroom<D>));
    const auto rest = hn::Sub(hn::BitCast(du, PowerOfTwo(d, k)), hn::BitCast(du, first));
    return mixed::Mul(mixed::Mul(p, first), hn::BitCast(d, rest));
  }
}

// x - n ln 2
template <class D>
HWY_INLINE hn::Vec<D> ReduceByLn2(D d, hn::Vec<D> x, hn::Vec<D> n) {
  return mixed::NegMulAdd(n, Constant(d, kLn2Lo<D>),
                          mixed::NegMulAdd(n, Constant(d, kLn2Hi<D>), x));
}

// exp(r) - 1 for |r| <= 0.4, with little more error than its last rounding.
template <class D>
HWY_INLINE hn::Vec<D> Expm1Reduced(D d, hn::Vec<D> r) {
  return mixed::MulAdd(mixed::Mul(r, r), Polynomial(d, r, Coefficients<D>::kExpm1), r);
}

}  // namespace detail

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Exp(D d, hn::Vec<D> x, Pause... pause) {
  using namespace detail;
  x = ClampExpArgument(d, x);
  const auto rounder = Constant(d, kScaleRounder<D>);
  auto k = mixed::MulAdd(x, Constant(d, kLog2E), rounder);
  auto r = ReduceByLn2(d, x, mixed::Sub(k, rounder));
  (pause(k, r), ...);
  return Scale(d, mixed::MulAdd(Horner(d, r, Coefficients<D>::kExp), r, Constant(d, 1)), k, x);
}

// Exp's bits for x <= 0, -inf and NaN, in fewer instructions. Other x give unspecified values.
template <class D, class... Pause>
HWY_INLINE hn::Vec<D> ExpNonPositive(D d, hn::Vec<D> x, Pause... pause) {
  using namespace detail;
  if constexpr (!kHasScaleInstruction) x = AtLeast(d, x, kExpZero<D>);
  const auto rounder = Constant(d, kScaleDownRounder<D>);
  auto k = mixed::MulAdd(x, Constant(d, kLog2E), rounder);
  auto r = ReduceByLn2(d, x, mixed::Sub(k, rounder));
  (pause(k, r), ...);
  const auto slope = Horner(d, r, Coefficients<D>::kExp, kPrescale<D>);
  const auto p = mixed::MulAdd(slope, r, Constant(d, kPrescale<D>));
  return ScaleDown(d, p, k, mixed::Lt(x, Constant(d, kExpZero<D>)));
}

// x / (1 + exp(-z)), for z of the sign of x and x >= -1e4. Within 5 ULP. exp(-z) overflows before
// the result vanishes, so for negative x the divisor is scaled down, and then the quotient.
template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Gate(D d, hn::Vec<D> x, hn::Vec<D> z, Pause... pause) {
  using namespace detail;
  const hn::RebindToUnsigned<D> du;
  z = AtMost(d, AtLeast(d, z, Pick<D>(-130, -770)), 40);
  const auto rounder = Constant(d, kRounder<D>);
  auto k = mixed::MulAdd(z, Constant(d, -kLog2E), rounder);
  auto r = ReduceByLn2(d, hn::Neg(z), mixed::Sub(k, rounder));
  (pause(k, r), ...);
  const auto scale = IfNegative(d, x, Constant(d, 0x1p-96), Constant(d, 1));
  const auto power = hn::Add(hn::BitCast(du, PowerOfTwo(d, k)), hn::BitCast(du, scale));
  const auto p = mixed::MulAdd(Horner(d, r, Coefficients<D>::kExp), r, Constant(d, 1));
  return mixed::Mul(mixed::Div(x, mixed::MulAdd(p, hn::BitCast(d, power), scale)), scale);
}

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Expm1(D d, hn::Vec<D> x, Pause... pause) {
  using namespace detail;
  const auto clamped = AtMost(d, AtLeast(d, x, -40), kExpInfinite<D>);
  // Half of the result comes first, because 2^n may overflow where the result does not.
  const auto rounder = Constant(d, kRounder<D> + (kExponentBias<D> - 1));
  auto k = mixed::MulAdd(clamped, Constant(d, kLog2E), rounder);
  auto r = ReduceByLn2(d, clamped, mixed::Sub(k, rounder));
  (pause(k, r), ...);
  const auto q = Expm1Reduced(d, r);
  const auto half_scale = PowerOfTwo(d, k);
  const auto half = mixed::MulAdd(half_scale, q, mixed::Sub(half_scale, Constant(d, 0.5)));
  return mixed::IfThenElse(mixed::Lt(Magnitude(d, x), Constant(d, 0x1p-60)), x,
                           mixed::Add(half, half));
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
