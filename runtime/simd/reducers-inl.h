// What a walk needs to know of each kind of accumulator: how it starts, joins another, and ends.
#if defined(LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/simd/abreast-inl.h"
#include "runtime/simd/cursor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// A handle on the slot for a reducer's partial results. `Self` has Identity, Join and OfLanes.
template <class Self, class T, class Tag>
class Accumulator : public Rows<T> {
 public:
  using D = Tag;
  using V = hn::Vec<D>;

  Accumulator(const Tile& tile, SlotId slot) : Rows<T>(tile, slot) {}

  // Joins the lanes of row `line`, which is number `position` of `kRows` abreast. The first row
  // must finish last. A row's bits do not depend on the others, nor on how many there are.
  template <int kRows>
  HWY_INLINE void Finish(int64_t line, int position, V total) const {
    if constexpr (kGoesAbreast && D().MaxBytes() >= 16 && !kHasSmallLanes<D>) {
      waiting_[position] = total;
      if (position > 0) return;
      constexpr int kAtOnce = std::min<int>(kRows, 16 / sizeof(T));
      const hn::FixedTag<T, kAtOnce> few;
      for (int row = 0; row < kRows; row += kAtOnce) {
        const V totals = JoinBlocks(JoinWithinBlocks<kRows>(row));
        hn::StoreU(hn::ResizeBitCast(few, totals), few, this->At(0, line + row));
      }
    } else {
      *this->At(0, line) = Self::OfLanes(total);
    }
  }

 private:
  // Lane i of each 16-byte block gets that block's total for row `first + i`.
  template <int kRows>
  HWY_INLINE V JoinWithinBlocks(int first) const {
    const auto join = [](auto unit, V a, V b) LANEWISE_INLINE {
      const auto x = hn::BitCast(unit, a), y = hn::BitCast(unit, b);
      return Self::Join(hn::BitCast(D(), hn::InterleaveLower(unit, x, y)),
                        hn::BitCast(D(), hn::InterleaveUpper(unit, x, y)));
    };
    const V pair = join(D(), waiting_[first], waiting_[(first + 1) % kRows]);
    if constexpr (sizeof(T) == 8) return pair;
    const V other = kRows == 4 ? join(D(), waiting_[2], waiting_[3]) : pair;
    return join(hn::Repartition<double, D>(), pair, other);
  }

  // The first block gets the total of all.
  static HWY_INLINE V JoinBlocks(V a) {
    if constexpr (D().MaxBytes() > 32) a = Self::Join(a, hn::ConcatLowerUpper(D(), a, a));
    if constexpr (D().MaxBytes() > 16) a = Self::Join(a, hn::SwapAdjacentBlocks(a));
    return a;
  }

  // std::array's constructor lacks the target's features, so it could not make NEON's vectors.
  mutable std::conditional_t<kGoesAbreast, V, T> waiting_[4];  // NOLINT(modernize-avoid-c-arrays)
};

// A vector of T for each of Op's, or where its lanes are small, the same register cut into `Lane`s.
template <class Op, class T, class Lane>
auto AccumulatorTag() {
  if constexpr (kHasSmallLanes<typename Op::D>) {
    return hn::Repartition<Lane, typename Op::D>();
  } else {
    return hn::Rebind<T, typename Op::D>();
  }
}

template <class Op, class T, class Lane = T>
using TagToFold = decltype(AccumulatorTag<Op, T, Lane>());

template <class Op, class T>
struct Sum : Accumulator<Sum<Op, T>, T, TagToFold<Op, T>> {
  using Sum::Accumulator::Accumulator;
  using typename Sum::Accumulator::D;
  using typename Sum::Accumulator::V;

  static HWY_INLINE V Identity() { return hn::Zero(D()); }
  static HWY_INLINE V Join(V a, V b) { return hn::Add(a, b); }
  static HWY_INLINE T OfLanes(V a) { return hn::ReduceSum(D(), a); }
};

template <class Op, class T, bool kGreatest>
struct Extreme : Accumulator<Extreme<Op, T, kGreatest>, T, TagToFold<Op, T, typename Op::Lane>> {
  using Extreme::Accumulator::Accumulator;
  using typename Extreme::Accumulator::D;
  using typename Extreme::Accumulator::V;
  using Limits = std::numeric_limits<hn::TFromD<D>>;

  static HWY_INLINE V Identity() {
    if constexpr (Limits::has_infinity) {
      return hn::Set(D(), kGreatest ? -Limits::infinity() : Limits::infinity());
    } else {
      return hn::Set(D(), kGreatest ? Limits::min() : Limits::max());
    }
  }

  static HWY_INLINE V Join(V a, V b) { return Op::template Furthest<kGreatest>(a, b); }

  static HWY_INLINE T OfLanes(V a) {
    if constexpr (Limits::has_quiet_NaN) {
      if (HWY_UNLIKELY(!hn::AllFalse(D(), hn::IsNaN(a)))) return Limits::quiet_NaN();
      // On these targets Highway's reductions start from a finite value.
      if ((HWY_TARGET & (HWY_RVV | HWY_EMU128)) != 0 && hn::AllTrue(D(), hn::Eq(a, Identity()))) {
        return hn::GetLane(a);
      }
    }
    return kGreatest ? hn::ReduceMax(D(), a) : hn::ReduceMin(D(), a);
  }
};

// The Max of what Abs gives.
template <class Op, class T>
struct MaxMagnitude : Accumulator<MaxMagnitude<Op, T>, T, TagToFold<Op, T>> {
  using MaxMagnitude::Accumulator::Accumulator;
  using typename MaxMagnitude::Accumulator::D;
  using typename MaxMagnitude::Accumulator::V;

  static HWY_INLINE V Identity() { return hn::Zero(D()); }
  static HWY_INLINE V Join(V a, V b) { return Op::LargerMagnitude(a, b); }
  static HWY_INLINE T OfLanes(V a) {
    const hn::RebindToSigned<D> di;
    return hwy::BitCastScalar<T>(hn::ReduceMax(di, hn::BitCast(di, a)));
  }
};

template <class Op, class T>
using Max = Extreme<Op, T, true>;
template <class Op, class T>
using Min = Extreme<Op, T, false>;

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
