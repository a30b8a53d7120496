// Finds extremes of 16-bit floats without widening them, so with twice the lanes. An element's
// rank is an i16 that is in the same order, with every NaN beyond the end that is sought.
#if defined(LANEWISE_RUNTIME_SIMD_RANKS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_RANKS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_RANKS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_RANKS_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/abreast-inl.h"
#include "runtime/simd/along-inl.h"
#include "runtime/simd/cursor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

enum class Sought : uint8_t { kMax, kMin, kMaxMagnitude };

template <class T, Sought kSought>
class Ranks {
 public:
  // Does a pass's fold of the elements in `source`, and returns true, if that is faster this way.
  template <class Walk>
  static HWY_INLINE bool Fold(const Tile& tile, SlotId source, SlotId partial) {
    if constexpr (kGoesAbreast && std::is_same_v<Walk, Along>) {
      if (tile.width < kFewestVectors * kLanes) return false;
      FoldRows(tile, Elements<T>(tile, source), Rows<float>(tile, partial));
      return true;
    }
    return false;
  }

 private:
  using D = hn::ScalableTag<int16_t>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int64_t kFewestVectors = 8;  // To repay joining a row's lanes on its own.
  // The NaNs of one sign. Shifting by so many wraps those at the wrong end round to the other.
  static constexpr int16_t kNans = std::is_same_v<T, F16> ? 0x3FF : 0x7F;
  static constexpr int16_t kShift = kSought == Sought::kMin ? kNans : -kNans;

  // From sign and magnitude to two's complement, or back.
  static HWY_INLINE V Mirrored(V bits) {
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), hn::Set(D(), 0x7FFF)));
  }

  static HWY_INLINE V RankOf(V bits) {
    if constexpr (kSought == Sought::kMaxMagnitude) return hn::And(bits, hn::Set(D(), 0x7FFF));
    return hn::Add(Mirrored(bits), hn::Set(D(), kShift));
  }

  static HWY_INLINE V BitsOf(V rank) {
    return kSought == Sought::kMaxMagnitude ? rank : Mirrored(hn::Sub(rank, hn::Set(D(), kShift)));
  }

  static HWY_INLINE V Join(V a, V b) {
    return kSought == Sought::kMin ? hn::Min(a, b) : hn::Max(a, b);
  }

  static HWY_NOINLINE void FoldRows(const Tile& tile, Elements<T> source, Rows<float> partial) {
    const int64_t last = tile.width - 2 * kLanes;
    for (int64_t line = 0; line < tile.lines; ++line) {
      const auto* row = reinterpret_cast<const int16_t*>(source.At(line, 0));
      const auto pair_at = [&](int64_t i) LANEWISE_INLINE {
        for (int64_t lane = 0; lane < 2 * kLanes; lane += kCacheLineBytes / sizeof(T)) {
          FetchAhead(row + i + lane);
        }
        return Join(RankOf(hn::LoadU(D(), row + i)), RankOf(hn::LoadU(D(), row + i + kLanes)));
      };
      V best = pair_at(0);
      LANEWISE_AS_WRITTEN
      for (int64_t i = 2 * kLanes; i < last; i += 2 * kLanes) best = Join(best, pair_at(i));
      best = Join(best, pair_at(last));
      best = kSought == Sought::kMin ? hn::MinOfLanes(D(), best) : hn::MaxOfLanes(D(), best);
      const hn::Full128<float> few;
      const auto bits = hn::ResizeBitCast(hn::Rebind<uint16_t, decltype(few)>(), BitsOf(best));
      *partial.At(0, line) = hn::GetLane(Widen<T>(few, bits));
    }
  }
};

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
