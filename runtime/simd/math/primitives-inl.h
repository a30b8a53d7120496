// What the math functions are built from: polynomials, clamps, exact products, powers of two.
#if defined(LANEWISE_SIMD_MATH_PRIMITIVES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_PRIMITIVES_INL_H_
#undef LANEWISE_SIMD_MATH_PRIMITIVES_INL_H_
#else
#define LANEWISE_SIMD_MATH_PRIMITIVES_INL_H_
#endif

#include "hwy/highway.h"
#include "runtime/simd/math/coefficients.h"
#include "runtime/simd/math/mixed-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;

namespace detail {

template <class D>
using Coefficients = math_detail::Coefficients<hn::TFromD<D>>;

template <class D>
inline constexpr bool kIsF32 = sizeof(hn::TFromD<D>) == 4;

// The constant that suits D's lane type.
template <class D>
constexpr hn::TFromD<D> Pick(double f32, double f64) {
  return static_cast<hn::TFromD<D>>(kIsF32<D> ? f32 : f64);
}

template <class D>
HWY_INLINE hn::Vec<D> Splat(D d, double value) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

// The same, for the operations in `mixed`.
template <class D>
HWY_INLINE mixed::Scalar<D> Constant(D /*d*/, double value) {
  return {static_cast<hn::TFromD<D>>(value)};
}

template <class D>
inline constexpr int kMantissaBits = kIsF32<D> ? 23 : 52;
template <class D>
inline constexpr int kExponentBias = kIsF32<D> ? 127 : 1023;

inline constexpr double kLn2 = 0x1.62e42fefa39efp-1;
inline constexpr double kLog2E = 0x1.71547652b82fep+0;

// ln 2 in two parts. The first is so short that its product with any exponent is exact.
template <class D>
inline constexpr auto kLn2Hi = Pick<D>(0x1.62e4p-1, 0x1.62e42fefa38p-1);
template <class D>
inline constexpr auto kLn2Lo = Pick<D>(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45);

// Adding this rounds to an integer, and leaves that integer in the low bits of the sum.
template <class D>
inline constexpr auto kRounder = Pick<D>(0x1.8p23, 0x1.8p52);

// The power of two whose biased exponent is in the low bits of k. An exponent of 0 gives zero.
template <class D>
HWY_INLINE hn::Vec<D> PowerOfTwo(D d, hn::Vec<D> k) {
  const hn::RebindToUnsigned<D> du;
  return hn::BitCast(d, hn::ShiftLeft<kMantissaBits<D>>(hn::BitCast(du, k)));
}

// scale * (c[kFirst] + c[kFirst + kStep] x + ...), by Horner's rule. `scale` is a power of two.
template <size_t kFirst = 0, size_t kStep = 1, class D, class T, size_t N>
HWY_INLINE auto Horner(D d, hn::Vec<D> x, const T (&c)[N], T scale = 1) {
  const auto first = Constant(d, c[kFirst] * scale);
  if constexpr (kFirst + kStep >= N) {
    return first;
  } else {
    return mixed::MulAdd(Horner<kFirst + kStep, kStep>(d, x, c, scale), x, first);
  }
}

// SVE and RVV cannot take an addend from memory, so a loop holds each coefficient in a register, or
// else on the stack. This hides a long table from the compiler, which then reads it at each use.
template <class T, size_t N>
HWY_INLINE auto ReadAtEachUse(const T (&c)[N]) -> const T (&)[N] {
  const T(*table)[N] = &c;
  if constexpr (HWY_HAVE_SCALABLE && N > (sizeof(T) == 4 ? 8 : 5)) asm volatile("" : "+r"(table));
  return *table;
}

// c[kFirst] + c[kFirst + 1] x + ... A long one runs as two chains, which halves its latency.
template <size_t kFirst = 0, class D, class T, size_t N>
HWY_INLINE hn::Vec<D> Polynomial(D d, hn::Vec<D> x, const T (&coefficients)[N]) {
  const auto& c = ReadAtEachUse(coefficients);
  if constexpr (N <= 11) {
    return Horner<kFirst>(d, x, c);
  } else {
    const auto square = hn::Mul(x, x);
    const auto tail =
        hn::MulAdd(Horner<kFirst + 2, 2>(d, square, c), x, Horner<kFirst + 1, 2>(d, square, c));
    return hn::MulAdd(tail, x, hn::Set(d, c[kFirst]));
  }
}

// hn::Abs is an out-of-line call on SVE.
template <class D>
HWY_INLINE hn::Vec<D> Magnitude([[maybe_unused]] D d, hn::Vec<D> x) {
#if HWY_TARGET_IS_SVE
  return hn::AndNot(hn::SignBit(d), x);
#else
  return hn::Abs(x);
#endif
}

// Clamps that keep NaN. For NaN, hn::Min and Max return the second operand on x86, and elsewhere
// the other one.
template <class D>
HWY_INLINE hn::Vec<D> AtMost(D d, hn::Vec<D> x, hn::TFromD<D> limit) {
  [[maybe_unused]] const auto bound = hn::Set(d, limit);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  return hn::Min(bound, x);
#elif HWY_TARGET_IS_SVE
  return svmin_x(svptrue_b8(), x, bound);
#else
#if HWY_TARGET_IS_NEON
  if constexpr (kIsF32<D> && sizeof(x) == 16) return hn::Vec<D>(vminq_f32(x.raw, bound.raw));
#endif
  return mixed::IfThenElse(mixed::Gt(x, Constant(d, limit)), Constant(d, limit), x);
#endif
}

template <class D>
HWY_INLINE hn::Vec<D> AtLeast(D d, hn::Vec<D> x, hn::TFromD<D> limit) {
  [[maybe_unused]] const auto bound = hn::Set(d, limit);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  return hn::Max(bound, x);
#elif HWY_TARGET_IS_SVE
  return svmax_x(svptrue_b8(), x, bound);
#else
#if HWY_TARGET_IS_NEON
  if constexpr (kIsF32<D> && sizeof(x) == 16) return hn::Vec<D>(vmaxq_f32(x.raw, bound.raw));
#endif
  return mixed::IfThenElse(mixed::Lt(x, Constant(d, limit)), Constant(d, limit), x);
#endif
}

// `yes` where x's sign bit is set. Either may be a scalar.
template <class D, class A, class B>
HWY_INLINE hn::Vec<D> IfNegative(D /*d*/, hn::Vec<D> x, A yes, B no) {
  if constexpr (HWY_TARGET == HWY_RVV) return mixed::IfThenElse(hn::IsNegative(x), yes, no);
  return hn::IfNegativeThenElse(x, mixed::Vector(yes), mixed::Vector(no));
}

// What was lost when a * b was rounded to `product`.
template <class D>
HWY_INLINE hn::Vec<D> ProductError([[maybe_unused]] D d, hn::Vec<D> a, hn::Vec<D> b,
                                   hn::Vec<D> product) {
#if HWY_NATIVE_FMA
  return hn::MulSub(a, b, product);
#else
  const hn::RebindToSigned<D> di;
  const auto upper_half = hn::BitCast(d, hn::Set(di, -(1 << (kMantissaBits<D> / 2 + 1))));
  const auto a_hi = hn::And(a, upper_half), a_lo = hn::Sub(a, a_hi);
  const auto b_hi = hn::And(b, upper_half), b_lo = hn::Sub(b, b_hi);
  const auto error = hn::MulAdd(a_hi, b_lo, hn::MulSub(a_hi, b_hi, product));
  return hn::MulAdd(a_lo, b_lo, hn::MulAdd(a_lo, b_hi, error));
#endif
}

// c - a * b where the two nearly cancel, so that even a target without FMA needs the whole product.
template <class D>
HWY_INLINE hn::Vec<D> Residual([[maybe_unused]] D d, hn::Vec<D> a, hn::Vec<D> b, hn::Vec<D> c) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(a, b, c);
#else
  const auto product = hn::Mul(a, b);
  return hn::Sub(hn::Sub(c, product), ProductError(d, a, b, product));
#endif
}

// What was lost when big + small was rounded to `sum`. `big` is a multiple of small's ULP.
template <class V>
HWY_INLINE V SumError(V big, V small, V sum) {
  return hn::Add(hn::Sub(big, sum), small);
}

// a * b + c for |a * b| <= |c|, with the error of one rounding even on a target without FMA.
template <class D>
HWY_INLINE hn::Vec<D> AccurateMulAdd([[maybe_unused]] D d, hn::Vec<D> a, hn::Vec<D> b,
                                     hn::Vec<D> c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  const auto product = hn::Mul(a, b);
  const auto sum = hn::Add(c, product);
  return hn::Add(sum, hn::Add(SumError(c, product, sum), ProductError(d, a, b, product)));
#endif
}

// Calls kFunction: inlined for f32, and as one shared copy for f64, whose polynomials are long.
// On SVE and RVV a call would spill vectors, so there it is always inlined.
template <auto kFunction, class D>
[[gnu::const]] HWY_NOINLINE hn::Vec<D> CallShared(D d, hn::Vec<D> x) {
  return kFunction(d, x);
}

template <auto kFunction, class D, class... Pause>
HWY_INLINE hn::Vec<D> InlineIfShort(D d, hn::Vec<D> x, Pause... pause) {
  if constexpr (kIsF32<D> || HWY_HAVE_SCALABLE || sizeof...(Pause) > 0) {
    return kFunction(d, x, pause...);
  } else {
    return CallShared<kFunction>(d, x);
  }
}

}  // namespace detail

}  // namespace lanewise::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
