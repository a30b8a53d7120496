// AVX2 has no instruction that narrows one vector, but it can pack two, and AVX-512 rounds two to
// bf16 for the price of one. So a loop holds back every other vector of such an output, and stores
// it together with the next.
#if defined(LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/dtype.h"
#include "runtime/simd/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// Whether the functions below serve elements of type T, from vectors of D.
template <class T, class D>
inline constexpr bool kPairs =
    sizeof(hn::TFromD<D>) == 4 && ((HWY_TARGET == HWY_AVX2 && sizeof(T) < 4) ||
                                   (LANEWISE_ROUNDS_TO_BF16 && std::is_same_v<T, BF16>));

// What follows at once on each even vector of a loop.
enum class Pairing : uint8_t {
  kNone,
  kVectors,  // The next vector of its line.
  kLines,    // The same vector of the next line.
};

inline constexpr Pairing PairsOf(Pairing pairing, int count) {
  return count > 1 ? pairing : Pairing::kNone;
}

// The first vector of a pair, as it waits for the second.
struct Held {
#if HWY_TARGET == HWY_AVX2 || LANEWISE_ROUNDS_TO_BF16
  hn::Vec<hn::ScalableTag<int32_t>> words;
#endif
};

template <class T, class D, class V>
HWY_INLINE Held Hold(D d, V value) {
  if constexpr (kIs16BitFloat<T>) {
    return {hn::BitCast(hn::RebindToSigned<D>(), ToOddF32(d, value))};
  } else {
    return {ToUnsaturated(d, value)};
  }
}

// What Narrow makes of both vectors, side by side.
template <class T>
HWY_INLINE auto NarrowPair(Held first, Held second);

#if LANEWISE_ROUNDS_TO_BF16

template <class T>
HWY_INLINE auto NarrowPair(Held first, Held second) {
  const hn::Full512<float> d;
  const hn::Full512<uint16_t> dh;
  const auto a = hn::BitCast(d, first.words);
  const auto b = hn::BitCast(d, second.words);
  if (HWY_LIKELY(_kortestz_mask16_u8(SubnormalLanes(a), SubnormalLanes(b)))) {
    return hn::BitCast(dh, hn::OrderedDemote2To(hn::Full512<hwy::bfloat16_t>(), a, b));
  }
  return hn::ConcatOdd(dh, hn::BitCast(dh, WithBF16Above(d, b)),
                       hn::BitCast(dh, WithBF16Above(d, a)));
}

#elif HWY_TARGET == HWY_AVX2

// Rounds in 16-bit lanes, so each instruction serves both vectors.
HWY_INLINE hn::Vec256<uint16_t> PairToBF16(hn::Vec256<float> a, hn::Vec256<float> b) {
  const hn::Full256<float> d;
  const hn::Full256<uint16_t> dh;
  const hn::Full256<uint64_t> dq;
  if (HWY_UNLIKELY(!hn::AllFalse(d, hn::IsEitherNaN(a, b)))) {
    a = RoundToBF16(d, a);
    b = RoundToBF16(d, b);
  }
  const auto sorted = [&](hn::Vec256<float> value) HWY_ATTR {
    const auto lows_first = hn::Dup128VecFromValues(hn::Full256<uint8_t>(), 0, 1, 4, 5, 8, 9, 12,
                                                    13, 2, 3, 6, 7, 10, 11, 14, 15);
    return Opaque(hn::BitCast(dq, hn::TableLookupBytes(value, lows_first)));
  };
  const auto low = hn::BitCast(dh, hn::InterleaveLower(dq, sorted(a), sorted(b)));
  const auto high = hn::BitCast(dh, hn::InterleaveUpper(dq, sorted(a), sorted(b)));
  const auto bias = hn::Or(hn::And(high, hn::Set(dh, 1)), hn::Set(dh, 0x7FFE));
  const auto rounded = hn::Add(high, hn::ShiftRight<15>(hn::AverageRound(low, bias)));
  return hn::BitCast(dh, hn::Per4LaneBlockShuffle<3, 1, 2, 0>(hn::BitCast(dq, rounded)));
}

template <class T>
HWY_INLINE auto NarrowPair(Held first, Held second) {
  const hn::Full256<float> d;
  if constexpr (std::is_same_v<T, BF16>) {
    return PairToBF16(hn::BitCast(d, first.words), hn::BitCast(d, second.words));
  } else if constexpr (std::is_same_v<T, F16>) {
    return hn::Combine(hn::Full256<uint16_t>(), ToF16(d, hn::BitCast(d, second.words)),
                       ToF16(d, hn::BitCast(d, first.words)));
  } else if constexpr (sizeof(T) == 2) {
    return hn::OrderedDemote2To(hn::Full256<T>(), first.words, second.words);
  } else {
    const auto halves = hn::ReorderDemote2To(hn::Full256<int16_t>(), first.words, second.words);
    const auto bytes = hn::DemoteTo(hn::Full128<Stored<T>>(), halves);
    return hn::BitCast(hn::Full128<Stored<T>>(), hn::Per4LaneBlockShuffle<3, 1, 2, 0>(
                                                     hn::BitCast(hn::Full128<uint32_t>(), bytes)));
  }
}

#endif

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
