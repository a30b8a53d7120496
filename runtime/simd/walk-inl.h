// All that emitted code needs. Two loop skeletons, Along and Across, serve every pass:
//
//   Walk::ForRows(op, tile, Abreast<4>(), [&](auto row) {
//     const auto scale = row.Load(scale_at);             // What does not vary within the row.
//     row.Fold(Unroll<4>(), Phases<1, 0>(), [&](auto at, auto& total) {
//       at.Sum(total, at.Load(x_at), scale);             // One accumulator for each reducer.
//     }, total_at);
//   });
//
// A pass that only stores calls `row.Map` instead.
// SVE and RVV vectors cannot be members or array elements, so accumulators are parameter packs.
#if defined(LANEWISE_RUNTIME_SIMD_WALK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_WALK_INL_H_
#undef LANEWISE_RUNTIME_SIMD_WALK_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_WALK_INL_H_
#endif

#include <type_traits>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/across-inl.h"
#include "runtime/simd/along-inl.h"
#include "runtime/simd/loops-inl.h"
#include "runtime/simd/ranks-inl.h"
#include "runtime/simd/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// Calls `body` with `condition` as a type, so that the loops within are compiled for each value.
template <class Body>
HWY_INLINE void Lift(bool condition, const Body& body) {
  if (condition) return body(std::true_type());
  body(std::false_type());
}

template <class Body>
HWY_INLINE void Lift(std::false_type never, const Body& body) {
  body(never);
}

// The widest type of a pass that folds `Small` integers. Across rows, each lane needs an i32.
template <class Walk, class Small>
using FoldLane = std::conditional_t<kGoesAbreast && std::is_same_v<Walk, Along>, Small, float>;

// Whether its rows would not fill a vector.
template <class Op>
HWY_INLINE bool NeedsWiderLanes(const Tile& tile) {
  return kHasSmallLanes<typename Op::D> && tile.width < Op::count();
}

// A row step: a map over the one line of row values.
template <class Op, int kPhases, int kSlots, class T, class Body>
HWY_INLINE void ForRowValues(Op /*op*/, const Tile& tile, Phases<kPhases, kSlots> phases,
                             const Rows<T>& output, const Body& body) {
  if constexpr (kRunsPhases && kPhases > 1) {
    RowAlong<Op>{{0, tile.width, true, false}}.Map(Unroll<1>(), phases, output, body);
  } else {
    ForVectors<Op, false>(0, 0, tile.width, body);
  }
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
