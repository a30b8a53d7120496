// Conversions between elements and values. Each rounds once, to nearest even, and keeps subnormals,
// infinities and NaN; to an integer it saturates, and NaN gives 0.
//
// `D` is the float tag of the widest type in use, so all vectors have the same number of lanes, and
// every mask is an hn::Mask<D>. If all values are small integers, it is the tag of their one type.
#if defined(LANEWISE_RUNTIME_SIMD_CONVERT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_CONVERT_INL_H_
#undef LANEWISE_RUNTIME_SIMD_CONVERT_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_CONVERT_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/dtype.h"
#include "runtime/simd/float16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

template <class T>
inline constexpr bool kIs16BitFloat = std::is_same_v<T, F16> || std::is_same_v<T, BF16>;

// The lane type that holds elements of type T as they are in memory.
template <class T>
using Stored = std::conditional_t<kIs16BitFloat<T>, uint16_t,
                                  std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>;

template <class D>
inline constexpr bool kHasSmallLanes = sizeof(hn::TFromD<D>) < 4;

template <class T, class D>
using VectorOf = hn::Vec<hn::Rebind<T, D>>;

// The same mask, for lanes of another type.
template <class To, class From>
HWY_INLINE hn::Mask<To> MaskFor(To to, From from, hn::Mask<From> mask) {
  if constexpr (sizeof(hn::TFromD<To>) > sizeof(hn::TFromD<From>)) {
    return hn::PromoteMaskTo(to, from, mask);
  } else if constexpr (sizeof(hn::TFromD<To>) < sizeof(hn::TFromD<From>)) {
    return hn::DemoteMaskTo(to, from, mask);
  } else {
    return hn::RebindMask(to, mask);
  }
}

// Calls `compute` on each lane of the operands. For baseline targets, where Highway's own
// operation is missing or does not follow IEEE 754.
template <class D, class Compute, class... V>
HWY_INLINE hn::Vec<D> LaneByLane(D d, const Compute& compute, V... operands) {
  auto result = hn::Zero(d);
  for (size_t i = 0; i < hn::Lanes(d); ++i) {
    result = hn::InsertLane(result, i, compute(hn::ExtractLane(operands, i)...));
  }
  return result;
}

// EMU128's DemoteTo stops at the largest finite value.
template <class D, class V>
HWY_INLINE hn::Vec<D> F32FromF64(D d, V value) {
  if constexpr (HWY_TARGET == HWY_EMU128) {
    return LaneByLane(d, [](double lane) { return static_cast<float>(lane); }, value);
  } else {
    return hn::DemoteTo(d, value);
  }
}

// Clears the low `kBits` bits of signed integers, and sets the next one if any of them was set.
// Rounding the result more coarsely is then the same as rounding the original.
template <int kBits, class D>
HWY_INLINE hn::Vec<D> Sticky(D d, hn::Vec<D> bits) {
  const auto lost = hn::Set(d, (hn::TFromD<D>{1} << kBits) - 1);
  return hn::AndNot(lost, hn::Or(bits, hn::Add(hn::And(bits, lost), lost)));
}

// An integer as the float of its own width, rounded so that a second rounding does no harm.
template <class D>
HWY_INLINE auto ToOddFloat(D d, hn::Vec<D> integer) {
  using T = hn::TFromD<D>;
  constexpr int kDigits = std::numeric_limits<hwy::MakeFloat<T>>::digits;
  const auto is_large = hn::Gt(Magnitude(integer), hn::Set(d, T{1} << kDigits));
  const auto odd = Sticky<8 * sizeof(T) - kDigits>(d, integer);
  return hn::ConvertTo(hn::RebindToFloat<D>(), hn::IfThenElse(is_large, odd, integer));
}

// Any number as an f32 that rounds to 16 bits as the number itself would.
template <class D, class V>
HWY_INLINE VectorOf<float, D> ToOddF32(D d, V value) {
  using From = hn::TFromV<V>;
  if constexpr (std::is_same_v<From, float>) {
    return value;
  } else if constexpr (std::is_same_v<From, double>) {
    const hn::RebindToSigned<D> di;
    const auto odd = hn::BitCast(d, Sticky<39>(di, hn::BitCast(di, value)));
    return F32FromF64(hn::Rebind<float, D>(), odd);
  } else {
    return ToOddF32(d, ToOddFloat(hn::Rebind<From, D>(), value));
  }
}

template <class T, class D, class V>
HWY_INLINE VectorOf<T, D> ToFloat(D /*d*/, V value) {
  using From = hn::TFromV<V>;
  const hn::Rebind<T, D> to;
  if constexpr (std::is_same_v<From, T>) {
    return value;
  } else if constexpr (sizeof(From) == sizeof(T)) {
    return hn::ConvertTo(to, value);
  } else if constexpr (sizeof(From) < sizeof(T)) {
    return hn::PromoteTo(to, value);
  } else if constexpr (std::is_same_v<From, double>) {
    return F32FromF64(to, value);
  } else {
    return hn::DemoteTo(to, ToOddFloat(hn::Rebind<From, D>(), value));
  }
}

template <class T, class D, class V>
HWY_INLINE VectorOf<T, D> ToInteger(D d, V value) {
  using From = hn::TFromV<V>;
  const hn::Rebind<T, D> to;
  const hn::Rebind<From, D> from;
  if constexpr (std::is_same_v<From, T>) {
    return value;
  } else if constexpr (sizeof(From) < sizeof(T) && hwy::IsFloat<From>()) {
    return ToInteger<T>(d, hn::PromoteTo(d, value));
  } else if constexpr (sizeof(From) < sizeof(T)) {
    return hn::PromoteTo(to, value);
  } else if constexpr (!hwy::IsFloat<From>()) {
    return hn::DemoteTo(to, value);
  } else if constexpr (sizeof(From) == sizeof(T)) {
    return hn::ConvertTo(to, hn::Round(hn::IfThenZeroElse(hn::IsNaN(value), value)));
  } else {
    const auto clamped = hn::Clamp(hn::IfThenZeroElse(hn::IsNaN(value), value),
                                   hn::Set(from, std::numeric_limits<T>::min()),
                                   hn::Set(from, std::numeric_limits<T>::max()));
    const hn::Rebind<int32_t, D> words;
    if constexpr (sizeof(From) == 8) {  // Not by way of i64, which AVX2 cannot convert to.
      return ToInteger<T>(d, hn::DemoteInRangeTo(words, hn::Round(clamped)));
    } else {
      return hn::DemoteTo(to, hn::ConvertInRangeTo(words, hn::Round(clamped)));
    }
  }
}

// Small lanes, limited to the range of T.
template <class T, class D>
HWY_INLINE hn::Vec<D> Saturated(D d, hn::Vec<D> value) {
  using Own = std::numeric_limits<hn::TFromD<D>>;
  using Wanted = std::numeric_limits<T>;
  return hn::Clamp(value, hn::Set(d, std::max<int>(Own::min(), Wanted::min())),
                   hn::Set(d, std::min<int>(Own::max(), Wanted::max())));
}

// The same numbers in the integer lanes of `d`, which are at least as wide.
template <class D, class V>
HWY_INLINE hn::Vec<D> Extended(D d, V value) {
  if constexpr (sizeof(hn::TFromV<V>) == sizeof(hn::TFromD<D>)) {
    return hn::BitCast(d, value);
  } else {
    return hn::PromoteTo(d, value);
  }
}

// An i32 that saturates to fewer bits as the number itself would.
template <class D, class V>
HWY_INLINE VectorOf<int32_t, D> ToUnsaturated(D d, V value) {
  if constexpr (HWY_ARCH_X86 && std::is_same_v<hn::TFromV<V>, float>) {
    // There, whatever is too negative becomes the least integer.
    const auto limited = hn::Min(value, hn::Set(hn::Rebind<float, D>(), 0x1p30F));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    if constexpr (sizeof(V) == 64) {
      return {_mm512_maskz_cvt_roundps_epi32(hn::Eq(value, value).raw, limited.raw,
                                             _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
    }
#endif
    const auto number = hn::IfThenZeroElse(hn::IsNaN(value), limited);
    return hn::ConvertInRangeTo(hn::Rebind<int32_t, D>(), hn::Round(number));
  } else {
    return ToInteger<int32_t>(d, value);
  }
}

// What a load makes of elements of type T: a mask, or a vector of values.
template <class T, class D>
HWY_INLINE auto Widen(D d, VectorOf<Stored<T>, D> elements) {
  if constexpr (std::is_same_v<T, F16>) {
    return FromF16(hn::Rebind<float, D>(), elements);
  } else if constexpr (std::is_same_v<T, BF16>) {
    return FromBF16(hn::Rebind<float, D>(), elements);
  } else if constexpr (std::is_same_v<T, bool>) {
    const hn::RebindToUnsigned<D> du;
    return hn::RebindMask(d, hn::Ne(Extended(du, elements), hn::Zero(du)));
  } else if constexpr (kHasSmallLanes<D>) {
    return Extended(d, elements);
  } else if constexpr (sizeof(T) < 4) {
    return hn::PromoteTo(hn::Rebind<int32_t, D>(), elements);
  } else {
    return elements;
  }
}

// Widen of a whole vector in memory.
template <class T, class D>
HWY_INLINE auto LoadWidened(D d, const Stored<T>* from) {
#if HWY_TARGET == HWY_AVX2
  // The load itself fills both halves, and then one shuffle widens and shifts.
  if constexpr (std::is_same_v<T, BF16> && sizeof(hn::TFromD<D>) == 4) {
    const hn::Full256<uint32_t> du;
    const auto order =
        hn::MulAdd(hn::Iota(du, 0), hn::Set(du, 0x02020000), hn::Set(du, 0x01008080));
    const auto both = Opaque(hn::LoadDup128(hn::Full256<uint16_t>(), from));
    return hn::BitCast(d, hn::TableLookupBytesOr0(both, order));
  } else if constexpr (std::is_same_v<T, BF16>) {
    const hn::Full128<uint16_t> dh;
    const auto four = hn::ResizeBitCast(dh, hn::LoadU(hn::Half<decltype(dh)>(), from));
    return hn::BitCast(hn::Full128<float>(), hn::InterleaveLower(dh, Opaque(hn::Zero(dh)), four));
  }
#endif
  return Widen<T>(d, hn::LoadU(hn::Rebind<Stored<T>, D>(), from));
}

// What a store makes of a vector. For a bool element, the vector holds 0 or 1.
template <class T, class D, class V>
HWY_INLINE VectorOf<Stored<T>, D> Narrow(D d, V value) {
  if constexpr (std::is_same_v<T, F16>) {
    return ToF16(hn::Rebind<float, D>(), ToOddF32(d, value));
  } else if constexpr (std::is_same_v<T, BF16>) {
    return ToBF16(hn::Rebind<float, D>(), ToOddF32(d, value));
  } else if constexpr (std::is_floating_point_v<T>) {
    return ToFloat<T>(d, value);
  } else if constexpr (kHasSmallLanes<D> && sizeof(T) == sizeof(hn::TFromD<D>)) {
    return hn::BitCast(hn::Rebind<Stored<T>, D>(), Saturated<Stored<T>>(d, value));
  } else if constexpr (HWY_ARCH_X86 && !kHasSmallLanes<D> && sizeof(T) < 4) {
    return hn::DemoteTo(hn::Rebind<Stored<T>, D>(), ToUnsaturated(d, value));
  } else {
    return ToInteger<Stored<T>>(d, value);
  }
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
