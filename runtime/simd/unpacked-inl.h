// SVE loads and stores narrow elements straight to and from 32-bit lanes. Highway's vectors hold
// them side by side, which costs a shuffle for each halving of their width.
#if defined(LANEWISE_RUNTIME_SIMD_UNPACKED_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_UNPACKED_INL_H_
#undef LANEWISE_RUNTIME_SIMD_UNPACKED_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_UNPACKED_INL_H_
#endif

#include <cstdint>
#include <limits>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/dtype.h"
#include "runtime/simd/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// Whether the functions below serve elements of type T.
template <class T>
inline constexpr bool kUnpacked = HWY_TARGET_IS_SVE && sizeof(T) < 4 && !std::is_same_v<T, bool>;

// What Widen makes of the first `count` elements, and zeros.
template <class T, class D>
HWY_INLINE auto LoadUnpacked(D d, const Stored<T>* from, int64_t count);

// Stores the first `count` lanes of what Narrow makes of a vector.
template <class T, class D, class V>
HWY_INLINE void StoreUnpacked(D d, V value, Stored<T>* to, int64_t count);

// Widen of Narrow.
template <class T, class D, class V>
HWY_INLINE auto RoundUnpacked(D d, V value);

#if HWY_TARGET_IS_SVE

template <class T>
HWY_INLINE auto FromWords(svuint32_t words) {
  if constexpr (std::is_same_v<T, F16>) {
    return svcvt_f32_x(svptrue_b32(), svreinterpret_f16(words));
  } else if constexpr (std::is_same_v<T, BF16>) {
    return svreinterpret_f32(hn::ShiftLeft<16>(words));
  } else {
    return svreinterpret_s32(words);
  }
}

template <class T, class D, class V>
HWY_INLINE svuint32_t ToWords(D d, V value) {
  const hn::ScalableTag<uint32_t> du;
  const svbool_t all = svptrue_b32();
  if constexpr (std::is_same_v<T, F16>) {
    return svreinterpret_u32(svcvt_f16_x(all, ToOddF32(d, value)));
  } else if constexpr (std::is_same_v<T, BF16>) {
    const svfloat32_t x = ToOddF32(d, value);
    const svuint32_t bits = svreinterpret_u32(x);
    svuint32_t lowest_kept = hn::Set(du, 0x10000);
    asm("" : "+w"(lowest_kept));  // As an immediate it would cost a copy of `bits`.
    // The dot product moves that bit down and adds it, in one instruction.
    const svuint32_t rounded = svdot(hn::Add(bits, hn::Set(du, 0x7FFF)),
                                     svreinterpret_u8(hn::And(bits, lowest_kept)), uint8_t{1});
    // Adding a NaN gives a quiet one, whatever rounding has made of it.
    const svfloat32_t safe = svadd_m(hn::IsNaN(x), svreinterpret_f32(rounded), x);
    return hn::ShiftRight<16>(svreinterpret_u32(safe));
  } else {
    using Limits = std::numeric_limits<T>;
    const svint32_t whole = ToInteger<int32_t>(d, value);
    return svreinterpret_u32(svmin_x(all, svmax_x(all, whole, Limits::min()), Limits::max()));
  }
}

template <class T, class D>
HWY_INLINE auto LoadUnpacked(D /*d*/, const Stored<T>* from, int64_t count) {
  const svbool_t lanes = svwhilelt_b32(int64_t{0}, count);
  if constexpr (std::is_same_v<T, int8_t>) {
    return svld1sb_s32(lanes, from);
  } else if constexpr (std::is_same_v<T, int16_t>) {
    return svld1sh_s32(lanes, from);
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return svld1ub_s32(lanes, from);
  } else {
    return FromWords<T>(svld1uh_u32(lanes, from));
  }
}

// Narrower floats go straight to 64-bit lanes.
template <class T>
HWY_INLINE svfloat64_t LoadUnpackedAsF64(const Stored<T>* from, int64_t count) {
  const svbool_t all = svptrue_b64();
  const svbool_t lanes = svwhilelt_b64(int64_t{0}, count);
  if constexpr (std::is_same_v<T, F16>) {
    return svcvt_f64_x(all, svreinterpret_f16(svld1uh_u64(lanes, from)));
  } else if constexpr (std::is_same_v<T, BF16>) {
    return svcvt_f64_x(all, svreinterpret_f32(hn::ShiftLeft<16>(svld1uh_u64(lanes, from))));
  } else {
    const auto* words = reinterpret_cast<const uint32_t*>(from);
    return svcvt_f64_x(all, svreinterpret_f32(svld1uw_u64(lanes, words)));
  }
}

template <class T, class D, class V>
HWY_INLINE void StoreUnpacked(D d, V value, Stored<T>* to, int64_t count) {
  const svbool_t lanes = svwhilelt_b32(int64_t{0}, count);
  if constexpr (sizeof(T) == 1) {
    svst1b(lanes, reinterpret_cast<uint8_t*>(to), ToWords<T>(d, value));
  } else {
    svst1h(lanes, reinterpret_cast<uint16_t*>(to), ToWords<T>(d, value));
  }
}

template <class T, class D, class V>
HWY_INLINE auto RoundUnpacked(D d, V value) {
  return FromWords<T>(ToWords<T>(d, value));
}

#endif

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
