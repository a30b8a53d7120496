// The two loop skeletons, which serve every step of every kernel:
//
//   Walk::ForRows(op, tile, [&](auto row) {
//     const auto scale = row.Load(scale_at);             // What does not vary within the row.
//     row.ForElements(Unroll<4>(), [&](auto at, auto& total) {
//       at.Sum(total, at.Load(x_at), scale);             // One accumulator for each reducer.
//     }, total_at);
//   });
//
// SVE and RVV vectors cannot be members or array elements, so accumulators are parameter packs.
#if defined(LANEWISE_RUNTIME_SIMD_WALK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_WALK_INL_H_
#undef LANEWISE_RUNTIME_SIMD_WALK_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_WALK_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/cursor-inl.h"
#include "runtime/simd/reducers-inl.h"

// Follows the parameters of a lambda that handles vectors.
#define LANEWISE_INLINE HWY_ATTR __attribute__((always_inline))

// Keeps the compiler from unrolling or vectorising a loop again, which only costs compile time.
#if HWY_COMPILER_CLANG
#define LANEWISE_AS_WRITTEN _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define LANEWISE_AS_WRITTEN _Pragma("GCC unroll 1")
#endif

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// How many vectors to have in flight: 1, 2 or 4.
template <int kVectors>
using Unroll = std::integral_constant<int, kVectors>;

// Calls `body` with `condition` as a type, so that the loops within are compiled for each value.
template <class Body>
HWY_INLINE void Lift(bool condition, const Body& body) {
  if (condition) return body(std::true_type());
  body(std::false_type());
}

// One row, with lanes along it.
template <class Op>
struct RowAlong {
  int64_t line;
  int64_t width;

  template <class T>
  HWY_INLINE auto Load(const Rows<T>& slot) const {
    return Broadcast<Op, T>(slot.At(0, line));
  }

  template <int kUnroll, class Body, class... Reducers>
  HWY_INLINE void ForElements(Unroll<kUnroll> /*unroll*/, const Body& body,
                              const Reducers&... reducers) const {
    // A group of registers already is several vectors.
    constexpr int kVectors = std::max(kUnroll >> Op::kGroupLog2, 1);
    const int64_t lanes = Op::count();
    // An accumulator joins the total after so many terms, so that neither gets many in a chunk.
    const int64_t terms = kVectors * lanes < 8 ? 64 : 16;
    [&](typename Reducers::V... totals) LANEWISE_INLINE {
      int64_t i = 0;
      LANEWISE_AS_WRITTEN
      while (i + kVectors * lanes <= width) {
        const int64_t end =
            sizeof...(Reducers) > 0 ? std::min(width, i + terms * kVectors * lanes) : width;
        const auto loop = [&](const auto& step) LANEWISE_INLINE {
          LANEWISE_AS_WRITTEN
          for (; i <= end - kVectors * lanes; i += kVectors * lanes) step(i);
        };
        Fork<kVectors, Reducers...>(loop, body, totals...);
      }
      if constexpr (kVectors > 1) {
        LANEWISE_AS_WRITTEN
        for (; i + lanes <= width; i += lanes) body(Whole{line, i}, totals...);
      }
      if (i < width) body(Cursor<Op, false, true>{line, i, width - i}, totals...);
      ((*reducers.At(0, line) = Reducers::OfLanes(totals)), ...);
    }(Reducers::Identity()...);
  }

 private:
  using Whole = Cursor<Op, false, false>;

  // Has `loop` run `body` on `kVectors` neighbouring vectors, each with new accumulators, and joins
  // those into `totals`.
  template <int kVectors, class... Reducers, class Loop, class Body>
  HWY_INLINE void Fork(const Loop& loop, const Body& body, typename Reducers::V&... totals) const {
    [&](typename Reducers::V... own) LANEWISE_INLINE {
      const auto with_own = [&](const auto& earlier) LANEWISE_INLINE {
        loop([&](int64_t i) LANEWISE_INLINE {
          earlier(i);
          body(Whole{line, i + (kVectors - 1) * Op::count(), 0, kVectors - 1}, own...);
        });
      };
      if constexpr (kVectors == 1) {
        with_own([](int64_t /*i*/) {});
      } else {
        Fork<kVectors - 1, Reducers...>(with_own, body, own...);
      }
      ((totals = Reducers::Join(totals, own)), ...);
    }(Reducers::Identity()...);
  }
};

struct Along {
  template <class Op, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, const Body& body) {
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    LANEWISE_AS_WRITTEN
    for (int64_t line = 0; line < lines; ++line) body(RowAlong<Op>{line, width});
  }
};

// Calls `visit(index, count)` for each vector in `width`, from `index` on. One copy of the visitor
// serves the whole vectors and the last, and its mask is made only twice.
template <class Op, class Visit>
HWY_INLINE void ForCountedVectors(int64_t index, int64_t width, const Visit& visit) {
  LANEWISE_AS_WRITTEN
  while (index < width) {
    const int64_t count = std::min(Op::count(), width - index);
    LANEWISE_AS_WRITTEN
    do {
      visit(index, count);
      index += Op::count();
    } while (index + Op::count() <= width);
  }
}

// A few elements of each of a vector of rows, one row to a lane.
template <class Op, bool kPartial>
struct RowsAcross {
  Cursor<Op, true, kPartial> first;
  int64_t end;

  template <class T>
  HWY_INLINE auto Load(const Rows<T>& slot) const {
    return first.Load(slot);
  }

  template <int kUnroll, class Body, class... Reducers>
  HWY_INLINE void ForElements(Unroll<kUnroll> /*unroll*/, const Body& body,
                              const Reducers&... reducers) const {
    [&](typename Reducers::V... totals) LANEWISE_INLINE {
      LANEWISE_AS_WRITTEN
      for (auto at = first; at.line < end; ++at.line) body(at, totals...);
      if (first.line > 0) ((totals = Reducers::Join(first.Load(reducers), totals)), ...);
      (first.Store(reducers, totals), ...);
    }(Reducers::Identity()...);
  }
};

struct Across {
  // Few enough streams for prefetchers and cache sets, and enough to spread the cost of partials.
  static constexpr int64_t kLinesAtOnce = 8;

  template <class Op, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, const Body& body) {
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    LANEWISE_AS_WRITTEN
    for (int64_t line = 0; line < lines; line += kLinesAtOnce) {
      const int64_t end = std::min(line + kLinesAtOnce, lines);
      int64_t i = 0;
      if constexpr (!kCheapMasks) {
        const int64_t lanes = Op::count();
        LANEWISE_AS_WRITTEN
        for (; i + lanes <= width; i += lanes) body(RowsAcross<Op, false>{{line, i}, end});
      }
      ForCountedVectors<Op>(i, width, [&](int64_t index, int64_t count) LANEWISE_INLINE {
        body(RowsAcross<Op, true>{{line, index, count}, end});
      });
    }
  }
};

// A row step: a map over the one line of row values.
template <class Op, class Body>
HWY_INLINE void ForRowValues(Op /*op*/, const Tile& tile, const Body& body) {
  ForCountedVectors<Op>(0, tile.width, [&](int64_t index, int64_t count) LANEWISE_INLINE {
    body(Cursor<Op, false, true>{0, index, count});
  });
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
