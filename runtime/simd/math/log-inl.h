// Log and Log1p: x = 2^e m, then e ln 2 plus a polynomial in m - 1.
#if defined(LANEWISE_SIMD_MATH_LOG_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_LOG_INL_H_
#undef LANEWISE_SIMD_MATH_LOG_INL_H_
#else
#define LANEWISE_SIMD_MATH_LOG_INL_H_
#endif

#include <limits>

#include "runtime/simd/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

namespace detail {

// Returns m in [0.75, 1.5) and sets e, where x = 2^e m. If x is not positive and finite, e + m is
// log(x). Both ways of doing it are exact, so they agree.
template <class D>
HWY_INLINE hn::Vec<D> SplitExponent(D d, hn::Vec<D> x, hn::Vec<D>& e) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (sizeof(x) == 64) {
    hn::Vec<D> m;
    if constexpr (kIsF32<D>) {
      m.raw = _mm512_getmant_ps(x.raw, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
    } else {
      m.raw = _mm512_getmant_pd(x.raw, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
    }
    e = mixed::Sub(hn::GetExponent(x), hn::GetExponent(m));
    return m;
  }
#endif
  const hn::RebindToSigned<D> di;
  using Int = hn::TFromD<decltype(di)>;
  using Integer = mixed::Scalar<hn::RebindToSigned<D>>;
  constexpr int kBits = kMantissaBits<D>;
  constexpr Int kUnit = Int{1} << kBits;
  const auto lowest = Integer{hwy::BitCastScalar<Int>(hn::TFromD<D>{0.75})};

  // Subnormals get the bits that they would have if the exponent field could be negative.
  const auto raised = hn::BitCast(di, mixed::Mul(x, Constant(d, kUnit)));
  const auto subnormal =
      hn::RebindMask(di, mixed::Lt(x, Constant(d, Pick<D>(0x1p-126, 0x1p-1022))));
  const auto bits =
      mixed::IfThenElse(subnormal, mixed::Sub(raised, Integer{kBits * kUnit}), hn::BitCast(di, x));
  const auto offset = mixed::Sub(bits, lowest);
  const auto exponent = hn::ShiftRight<kBits>(offset);
  if constexpr (kIsF32<D> || HWY_HAVE_SCALABLE) {
    e = hn::ConvertTo(d, exponent);
  } else {  // AVX2 cannot convert 64-bit integers.
    const auto rounder = Splat(d, kRounder<D>);
    e = mixed::Sub(hn::BitCast(d, mixed::Add(exponent, hn::BitCast(di, rounder))), rounder);
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  e = mixed::IfThenElse(mixed::Lt(x, Constant(d, kInfinity)), e, x);
  e = mixed::IfThenElse(mixed::Eq(x, Constant(d, 0)), Constant(d, -kInfinity), e);
  e = hn::Or(e, hn::VecFromMask(d, mixed::Lt(x, Constant(d, 0))));  // All ones is a NaN.
  return hn::BitCast(d, mixed::Add(mixed::And(offset, Integer{kUnit - 1}), lowest));
}

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> LogInline(D d, hn::Vec<D> x, Pause... pause) {
  hn::Vec<D> e;
  auto f = mixed::Sub(SplitExponent(d, x, e), Constant(d, 1));
  (pause(e, f), ...);
  const auto log_m = mixed::MulAdd(mixed::Mul(f, f), Polynomial(d, f, Coefficients<D>::kLog), f);
  return mixed::MulAdd(e, Constant(d, kLn2), log_m);
}

}  // namespace detail

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Log(D d, hn::Vec<D> x, Pause... pause) {
  return detail::InlineIfShort<detail::LogInline<D, Pause...>>(d, x, pause...);
}

template <class D, class... Pause>
HWY_INLINE hn::Vec<D> Log1p(D d, hn::Vec<D> x, Pause... pause) {
  const auto one = detail::Constant(d, 1);
  const auto u = mixed::Add(x, one);
  // log(u + lost) = log(u) + lost / u, but that quotient is NaN where u is 0 or infinite.
  const auto correction = mixed::Div(mixed::Sub(x, mixed::Sub(u, one)), u);
  const auto y =
      mixed::Add(math::Log(d, u, pause...), hn::IfThenZeroElse(hn::IsNaN(correction), correction));
  return hn::CopySign(y, x);  // Only -0 lacks its sign.
}

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
