// Takes several short rows through one loop, which shares its overhead and hides their latency.
#if defined(LANEWISE_RUNTIME_SIMD_ABREAST_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_ABREAST_INL_H_
#undef LANEWISE_RUNTIME_SIMD_ABREAST_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_ABREAST_INL_H_
#endif

#include <type_traits>

#include "hwy/highway.h"
#include "runtime/simd/cursor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// How many rows, or vectors of rows, the registers have room for: 1, 2 or 4.
template <int kRows>
using Abreast = std::integral_constant<int, kRows>;

// Baseline targets would not repay the compile time, and scalable ones have masks and long vectors.
inline constexpr bool kGoesAbreast = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_TARGET_IS_NEON;

// A row that stands for itself and the `kLeft - 1` after it. Each runs the row's body, which loads
// its values and hands over its loop's body. The last row's loop then serves them all.
//
// A `Row` has `Load(slot)`, `Next()`, `ForEach(visit)`, `Own(cursor)`, which moves a later row's
// cursor to this one, and `Finish(reducer, total)`.
template <class Row, int kLeft, class RowBody, class Earlier>
struct RowAbreast : Row {
  const RowBody& row_body;
  const Earlier& earlier;

  template <class Unroll, class Phases, class Body, class... Reducers>
  HWY_INLINE void Fold(Unroll /*unroll*/, Phases /*phases*/, const Body& body,
                       const Reducers&... reducers) const {
    [&](typename Reducers::V... totals) LANEWISE_INLINE {
      const auto visit = [&](auto at) LANEWISE_INLINE {
        earlier(at);
        body(this->Own(at), totals...);
      };
      if constexpr (kLeft == 1) {
        this->ForEach(visit);
      } else {
        row_body(
            RowAbreast<Row, kLeft - 1, RowBody, decltype(visit)>{this->Next(), row_body, visit});
      }
      (this->Finish(reducers, totals), ...);
    }(Reducers::Identity()...);
  }

  template <class Unroll, class Phases, class Output, class Body>
  HWY_INLINE void Map(Unroll unroll, Phases phases, const Output& /*output*/,
                      const Body& body) const {
    Fold(unroll, phases, body);
  }
};

template <int kRows, class Row, class RowBody>
HWY_INLINE void RunAbreast(const Row& first, const RowBody& row_body) {
  const auto none = [](auto /*at*/) {};
  row_body(RowAbreast<Row, kRows, RowBody, decltype(none)>{first, row_body, none});
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
