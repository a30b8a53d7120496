// What a walk needs to know of each kind of accumulator: how it starts, joins another, and ends.
#if defined(LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_REDUCERS_INL_H_
#endif

#include <limits>

#include "hwy/highway.h"
#include "runtime/simd/cursor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// Each is a handle on the slot for its partial results.
template <class Op, class T>
struct Sum : Rows<T> {
  Sum(const Tile& tile, SlotId slot) : Rows<T>(tile, slot) {}

  using D = hn::Rebind<T, typename Op::D>;
  using V = hn::Vec<D>;

  static HWY_INLINE V Identity() { return hn::Zero(D()); }
  static HWY_INLINE V Join(V a, V b) { return hn::Add(a, b); }
  static HWY_INLINE T OfLanes(V a) { return hn::ReduceSum(D(), a); }
};

template <class Op, class T, bool kGreatest>
struct Extreme : Rows<T> {
  Extreme(const Tile& tile, SlotId slot) : Rows<T>(tile, slot) {}

  using D = hn::Rebind<T, typename Op::D>;
  using V = hn::Vec<D>;
  using Limits = std::numeric_limits<T>;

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

template <class Op, class T>
using Max = Extreme<Op, T, true>;
template <class Op, class T>
using Min = Extreme<Op, T, false>;

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
