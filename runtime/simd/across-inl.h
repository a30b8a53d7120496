// The skeleton in which each lane takes a row.
#if defined(LANEWISE_RUNTIME_SIMD_ACROSS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_ACROSS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_ACROSS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_ACROSS_INL_H_
#endif

#include <cstdint>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/abreast-inl.h"
#include "runtime/simd/cursor-inl.h"
#include "runtime/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// A few elements of each of a vector of rows, one row to a lane, for RunAbreast.
template <class Op, class At>
struct RowsAcross {
  At first;
  int64_t end;

  template <class T>
  HWY_INLINE auto Load(const Rows<T>& slot) const {
    return first.Load(slot);
  }

  HWY_INLINE RowsAcross Next() const {
    RowsAcross next = *this;
    next.first.index += Op::count();
    ++next.first.unrolled;
    return next;
  }

  template <class Visit>
  HWY_INLINE void ForEach(const Visit& visit) const {
    LANEWISE_AS_WRITTEN
    for (At at = first; at.line < end; ++at.line) visit(at);
  }

  HWY_INLINE At Own(At at) const {
    At own = first;
    own.line = at.line;
    return own;
  }

  template <class Reducer>
  HWY_INLINE void Finish(const Reducer& reducer, typename Reducer::V total) const {
    first.Store(reducer, first.line > 0 ? Reducer::Join(first.Load(reducer), total) : total);
  }
};

struct Across {
  static constexpr int64_t kMostSpareLines = 4;  // So few would not repay another sweep.

  static HWY_INLINE bool Repeats(const Tile& tile, int group) { return tile.repeated & group; }

  template <class Op, int kVectors, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, Abreast<kVectors> /*abreast*/,
                                 const Body& body) {
    using Whole = Cursor<Op, true, false>;
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    const int64_t sweep = tile.sweep;
    LANEWISE_AS_WRITTEN
    for (int64_t line = 0, end = 0; line < lines; line = end) {
      end = lines - line <= sweep + kMostSpareLines ? lines : line + sweep;
      int64_t i = 0;
      if constexpr (kGoesAbreast && kVectors > 1) {
        LANEWISE_AS_WRITTEN
        for (; i <= width - kVectors * Op::count(); i += kVectors * Op::count()) {
          const Whole first = {
              .line = line, .index = i, .bypasses = true, .pairing = Pairing::kVectors};
          RunAbreast<kVectors>(RowsAcross<Op, Whole>{first, end}, body);
        }
      }
      ForVectors<Op, true>(line, i, width, [&](auto first) LANEWISE_INLINE {
        RunAbreast<1>(RowsAcross<Op, decltype(first)>{first, end}, body);
      });
    }
  }
};

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
