// x86 packs two vectors of integers for the price of one, and AVX-512 also rounds two to bf16. So a
// loop holds back every other vector of such an output, and stores it together with the next.
#if defined(LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_PAIRS_INL_H_
#endif

#include <array>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/dtype.h"
#include "runtime/simd/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

#undef LANEWISE_HAS_PAIRS
#define LANEWISE_HAS_PAIRS (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)

// Whether the functions below serve elements of type T, from vectors of D.
template <class T, class D>
inline constexpr bool kPairs = LANEWISE_HAS_PAIRS && sizeof(hn::TFromD<D>) == 4 && sizeof(T) < 4 &&
                               (HWY_TARGET == HWY_AVX2 || hwy::IsIntegerLaneType<T>() ||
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
#if LANEWISE_HAS_PAIRS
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

HWY_INLINE hn::Vec512<uint16_t> PairToBF16(hn::Vec512<float> a, hn::Vec512<float> b) {
  const hn::Full512<float> d;
  const hn::Full512<uint16_t> dh;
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

#endif

#if LANEWISE_HAS_PAIRS

template <class T>
HWY_INLINE auto NarrowPair(Held first, Held second) {
  using D = hn::ScalableTag<std::conditional_t<kIs16BitFloat<T>, float, int32_t>>;
  const hn::Repartition<Stored<T>, D> narrow;
  const auto a = hn::BitCast(D(), first.words), b = hn::BitCast(D(), second.words);
  if constexpr (std::is_same_v<T, BF16>) {
    return PairToBF16(a, b);
  } else if constexpr (std::is_same_v<T, F16>) {
    return hn::Combine(narrow, ToF16(D(), b), ToF16(D(), a));
  } else if constexpr (sizeof(T) == 2) {
    return hn::OrderedDemote2To(narrow, a, b);
  } else {
    // Each 16-byte block then starts with its four bytes of `a`, and its four of `b`.
    const auto halves = hn::ReorderDemote2To(hn::Repartition<int16_t, D>(), a, b);
    const auto blocks = hn::BitCast(D(), hn::ReorderDemote2To(narrow, halves, halves));
    static constexpr auto kOrder = [] {
      constexpr int kBlocks = hn::MaxLanes(D()) / 4;
      std::array<int32_t, 4 * kBlocks> order = {};
      for (int i = 0; i < 2 * kBlocks; ++i) order[i] = i % kBlocks * 4 + i / kBlocks;
      return order;
    }();
    const auto ordered = hn::TableLookupLanes(blocks, hn::SetTableIndices(D(), kOrder.data()));
    return hn::LowerHalf(hn::BitCast(narrow, ordered));
  }
}

#endif

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
