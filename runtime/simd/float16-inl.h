// f16 and bf16, held as their bits, to and from f32. Highway's own conversions flush subnormals on
// some targets, and mishandle infinities or ties where they are emulated.
#if defined(LANEWISE_RUNTIME_SIMD_FLOAT16_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_FLOAT16_INL_H_
#undef LANEWISE_RUNTIME_SIMD_FLOAT16_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_FLOAT16_INL_H_
#endif

#include <cstdint>

#include "hwy/highway.h"

#undef LANEWISE_ROUNDS_TO_BF16
#if HWY_ARCH_X86 && HWY_AVX3_HAVE_F32_TO_BF16C
#define LANEWISE_ROUNDS_TO_BF16 1
#else
#define LANEWISE_ROUNDS_TO_BF16 0
#endif

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// RVV converts f16 only with Zvfhmin, which having V does not imply.
inline constexpr bool kHardwareF16 =
    HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : (HWY_TARGET & (HWY_ALL_NEON | HWY_ALL_SVE)) != 0;

// Highway's Abs is a call on SVE.
template <class V>
HWY_INLINE V Magnitude(V a) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return HWY_TARGET == HWY_RVV ? hn::Abs(a) : hn::AndNot(hn::SignBit(hn::DFromV<V>()), a);
  } else {
    return HWY_TARGET_IS_SVE ? hn::Max(a, hn::Neg(a)) : hn::Abs(a);
  }
}

// Hides where a vector came from, so that clang leaves the choice of instructions as it is.
template <class V>
HWY_INLINE V Opaque(V a) {
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(a.raw));
#elif HWY_TARGET_IS_NEON
  asm("" : "+w"(a.raw));
#endif
  return a;
}

template <class D>
using Halves = hn::Vec<hn::Rebind<uint16_t, D>>;

template <class D>
HWY_INLINE hn::Vec<D> FromBF16(D d, Halves<D> half) {
  return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), half)));
}

#if HWY_TARGET == HWY_RVV

// RVV widens and narrows in passing, rounds to nearest even as it narrows, and needs no vector
// registers for the constants here.
template <class D>
HWY_INLINE hn::Vec<D> FromF16(D d, Halves<D> half) {
  const hn::Rebind<int16_t, D> dh;
  const size_t n = hn::Lanes(d);
  const auto spread = __riscv_vwmul(hn::BitCast(dh, half), int16_t{1 << 13}, n);
  const auto tiny = hn::BitCast(d, __riscv_vand(spread, ~0x70000000, n));
  const auto value = hn::BitCast(hn::RebindToSigned<D>(), __riscv_vfmul(tiny, 0x1p112F, n));
  const auto exponent = __riscv_vand(half, uint16_t{0x7C00}, n);
  const auto is_special = __riscv_vmseq(exponent, uint16_t{0x7C00}, n);
  return hn::BitCast(d, __riscv_vor_mu(is_special, value, value, 0x7F800000, n));
}

template <class D>
HWY_INLINE Halves<D> ToF16(D d, hn::Vec<D> value) {
  const hn::RebindToUnsigned<D> du;
  const size_t n = hn::Lanes(d);
  const auto magnitude = hn::Abs(value);
  const auto is_subnormal = __riscv_vmflt(magnitude, 0x1p-14F, n);
  // Beside one half, an f32's last bit is worth as much as a subnormal f16's.
  auto bits = hn::BitCast(du, __riscv_vfadd_mu(is_subnormal, magnitude, magnitude, 0.5F, n));
  bits = __riscv_vsll_mu(is_subnormal, __riscv_vsub(bits, 112U << 23, n), bits, 13, n);
  auto half = __riscv_vminu(__riscv_vnclipu(bits, 13, __RISCV_VXRM_RNE, n), uint16_t{0x7C00}, n);
  half = __riscv_vmerge(half, uint16_t{0x7E00}, hn::IsNaN(value), n);
  const auto sign = __riscv_vand(__riscv_vnsrl(hn::BitCast(du, value), 16, n), uint16_t{0x8000}, n);
  return hn::Or(half, sign);
}

template <class D>
HWY_INLINE Halves<D> ToBF16(D d, hn::Vec<D> value) {
  const size_t n = hn::Lanes(d);
  // The maximum of two NaNs has a payload that rounding leaves alone.
  const auto safe = hn::CopySign(__riscv_vfmax(value, value, n), value);
  return __riscv_vnclipu(hn::BitCast(hn::RebindToUnsigned<D>(), safe), 16, __RISCV_VXRM_RNE, n);
}

#else

template <class D>
HWY_INLINE hn::Vec<D> FromF16(D d, Halves<D> half) {
  if constexpr (kHardwareF16) {
    // Clang would compare in f16, and then have to widen each mask.
    return Opaque(hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), half)));
  } else {
    const hn::RebindToSigned<D> di;
    const auto bits = hn::PromoteTo(di, half);
    const auto magnitude = hn::And(bits, hn::Set(di, 0x7FFF));
    const auto bias = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 0x7C00)), hn::Set(di, 112 << 23),
                                     hn::Set(di, 224 << 23));
    const auto normal = hn::BitCast(d, hn::Add(hn::ShiftLeft<13>(magnitude), bias));
    const auto subnormal = hn::Mul(hn::ConvertTo(d, magnitude), hn::Set(d, 0x1p-24F));
    const auto is_subnormal = hn::RebindMask(d, hn::Lt(magnitude, hn::Set(di, 0x400)));
    return hn::CopySignToAbs(hn::IfThenElse(is_subnormal, subnormal, normal),
                             hn::BitCast(d, hn::ShiftLeft<16>(bits)));
  }
}

template <class D>
HWY_INLINE Halves<D> ToF16(D d, hn::Vec<D> value) {
  const hn::Rebind<uint16_t, D> dh;
  if constexpr (kHardwareF16) {
    return hn::BitCast(dh, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), value));
  } else {
    const hn::RebindToSigned<D> di;
    const hn::RebindToUnsigned<D> du;
    const auto magnitude = hn::BitCast(di, Magnitude(value));
    const auto odd = hn::And(hn::ShiftRight<13>(magnitude), hn::Set(di, 1));
    const auto rounded = hn::Add(hn::Add(magnitude, hn::Set(di, 0xFFF - (112 << 23))), odd);
    // Beside one half, an f32's last bit is worth as much as a subnormal f16's.
    const auto half = hn::Set(d, 0.5F);
    const auto subnormal =
        hn::Sub(hn::BitCast(di, hn::Add(Magnitude(value), half)), hn::BitCast(di, half));
    auto bits = hn::Min(hn::ShiftRight<13>(rounded), hn::Set(di, 0x7C00));
    bits = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 113 << 23)), subnormal, bits);
    bits = hn::IfThenElse(hn::RebindMask(di, hn::IsNaN(value)), hn::Set(di, 0x7E00), bits);
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(du, value)), hn::Set(du, 0x8000));
    return hn::TruncateTo(dh, hn::Or(hn::BitCast(du, bits), sign));
  }
}

// The nearest bf16 in the upper half of each lane, and any bits in the lower half.
template <class D>
HWY_INLINE auto WithBF16Above(D /*d*/, hn::Vec<D> value) {
  const hn::RebindToUnsigned<D> du;
  const auto bits = hn::BitCast(du, value);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1));
  const auto rounded = hn::Add(hn::Add(bits, hn::Set(du, 0x7FFF)), odd);
  const auto quiet = hn::Or(bits, hn::Set(du, 0x400000));
  return hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(value)), quiet, rounded);
}

#if LANEWISE_ROUNDS_TO_BF16
// The one class that the instruction gets wrong.
HWY_INLINE __mmask16 SubnormalLanes(hn::Vec512<float> value) {
  return _mm512_fpclass_ps_mask(value.raw, 0x20);
}
#endif

template <class D>
HWY_INLINE Halves<D> ToBF16(D d, hn::Vec<D> value) {
  const hn::Rebind<uint16_t, D> dh;
#if LANEWISE_ROUNDS_TO_BF16
  if constexpr (hn::MaxLanes(D()) == 16) {
    if (HWY_LIKELY(SubnormalLanes(value) == 0)) {
      return hn::BitCast(dh, hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, D>(), value));
    }
  }
#endif
  return hn::TruncateTo(dh, hn::ShiftRight<16>(WithBF16Above(d, value)));
}

#endif

// FromBF16 of ToBF16. Where no instruction rounds as it narrows, the lanes stay wide.
template <class D>
HWY_INLINE hn::Vec<D> RoundToBF16(D d, hn::Vec<D> value) {
#if HWY_TARGET == HWY_RVV || LANEWISE_ROUNDS_TO_BF16
  return FromBF16(d, ToBF16(d, value));
#else
  const auto upper = hn::Set(hn::RebindToUnsigned<D>(), 0xFFFF0000U);
  return hn::BitCast(d, hn::And(WithBF16Above(d, value), upper));
#endif
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
