// The two loop skeletons, which serve every step of every kernel:
//
//   Walk::ForRows(op, tile, Abreast<4>(), [&](auto row) {
//     const auto scale = row.Load(scale_at);             // What does not vary within the row.
//     row.Fold(Unroll<4>(), [&](auto at, auto& total) {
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

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/abreast-inl.h"
#include "runtime/simd/cursor-inl.h"
#include "runtime/simd/phases-inl.h"
#include "runtime/simd/reducers-inl.h"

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

// Calls `body` with each number below `kCount` as a type.
template <int kCount, class Body>
HWY_INLINE void Repeat(const Body& body) {
  [&]<int... kEach>(std::integer_sequence<int, kEach...>) LANEWISE_INLINE {
    (body(std::integral_constant<int, kEach>()), ...);
  }(std::make_integer_sequence<int, kCount>());
}

// Calls `body` with `condition` as a type, so that the loops within are compiled for each value.
template <class Body>
HWY_INLINE void Lift(bool condition, const Body& body) {
  if (condition) return body(std::true_type());
  body(std::false_type());
}

// A row of fewer vectors has one accumulator, as the next rows hide its latency.
inline constexpr int64_t kFewestLongVectors = kGoesAbreast ? 17 : 12;

// Such a row, with lanes along it, for RunAbreast. Without masks it has at least one whole vector.
template <class Op, int kRows>
struct ShortRow {
  int64_t line;
  int64_t width;
  bool in_place;
  bool is_one_row;
  int position = 0;  // Among the rows that are abreast.

  template <class T>
  HWY_INLINE auto Load(const Rows<T>& slot) const {
    return Broadcast<Op, T>(slot.At(0, is_one_row ? 0 : line));
  }

  HWY_INLINE ShortRow Next() const { return {line + 1, width, in_place, is_one_row, position + 1}; }

  template <class Visit>
  HWY_INLINE void ForEach(const Visit& visit) const {
    const int64_t rest = width & (Op::count() - 1);
    LANEWISE_AS_WRITTEN
    for (int64_t i = 0; i < width - rest; i += Op::count()) {
      visit(Cursor<Op, false, false>{line, i, 0, /*bypasses=*/true});
    }
    if (rest > 0) visit(Cursor<Op, false, true>::Within(width, line, width - rest, rest, in_place));
  }

  template <class At>
  HWY_INLINE At Own(At at) const {
    at.line = line;
    return at;
  }

  template <class Reducer>
  HWY_INLINE void Finish(const Reducer& reducer, typename Reducer::V total) const {
    reducer.template Finish<kRows>(line, position, total);
  }
};

// Any row, with lanes along it.
template <class Op>
struct RowAlong : ShortRow<Op, 1> {
  using RowAlong::ShortRow::in_place;
  using RowAlong::ShortRow::line;
  using RowAlong::ShortRow::width;

  // Which element falls in which lane depends on the row's length alone.
  template <int kUnroll, class Body, class... Reducers>
  HWY_INLINE void Fold(Unroll<kUnroll> /*unroll*/, const Body& body,
                       const Reducers&... reducers) const {
    constexpr int kVectors = VectorsAtOnce(kUnroll);
    const int64_t lanes = Op::count();
    const int64_t rest = width & (lanes - 1);
    // An accumulator joins the total after so many terms, so that neither gets many in a chunk.
    const int64_t terms = kVectors * lanes < 8 ? 64 : 16;
    [&](typename Reducers::V... totals) LANEWISE_INLINE {
      int64_t i = 0;
      if (kVectors == 1 || width >= kFewestLongVectors * lanes) {
        LANEWISE_AS_WRITTEN
        while (i + kVectors * lanes <= width) {
          const int64_t end = std::min(width, i + terms * kVectors * lanes);
          const auto loop = [&](const auto& step) LANEWISE_INLINE {
            LANEWISE_AS_WRITTEN
            for (; i <= end - kVectors * lanes; i += kVectors * lanes) step(i);
          };
          Fork<kVectors, Reducers...>(loop, body, totals...);
        }
      }
      if constexpr (kVectors > 1) {
        LANEWISE_AS_WRITTEN
        for (; i < width - rest; i += lanes) body(Whole{line, i}, totals...);
      }
      if (rest > 0) body(Partial::Within(width, line, width - rest, rest, in_place), totals...);
      (this->Finish(reducers, totals), ...);
    }(Reducers::Identity()...);
  }

  // On x86 a long row goes in up to three parts, so that the middle one stores whole cache lines of
  // `output`. Other stores cost twice as much, and cannot bypass the cache.
  template <int kUnroll, int kPhases, int kSlots, class T, Extent kExtent, class Body>
  HWY_INLINE void Map(Unroll<kUnroll> /*unroll*/, Phases<kPhases, kSlots> /*phases*/,
                      const Handle<T, kExtent>& output, const Body& body) const {
    constexpr bool kPaired = kPairs<T, typename Op::D>;
    constexpr int kVectors = std::max(VectorsAtOnce(kUnroll), kPaired ? 2 : 1);
    constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
    const int64_t lanes = Op::count();
    const bool streams = HWY_ARCH_X86 && output.streams();
    int64_t i = 0;
    int64_t end = width;
    bool bypasses = streams;
    const auto begin_part = [&](bool streamed) LANEWISE_INLINE {
      bypasses = streamed;
      end = streamed ? width - (width - i) % kLine : width;
    };
    if (HWY_ARCH_X86 && HWY_UNLIKELY(width >= std::max(kFewestAlignedVectors * lanes, 2 * kLine))) {
      const auto head = -reinterpret_cast<uintptr_t>(output.At(line, 0)) % kCacheLineBytes;
      begin_part(streams && head == 0);
      if (head > 0) end = head / sizeof(T);
    }
    LANEWISE_AS_WRITTEN
    while (i < width) {
      if constexpr (kRunsPhases && kPhases > 1) {
        LANEWISE_AS_WRITTEN
        while (i <= end - kVectors * lanes) {
          const int64_t count = std::min((end - i) / lanes, kBlockVectors) & -kVectors;
          RunPhases<kVectors, kPhases, kSlots>(i, count, bypasses, body);
          i += count * lanes;
        }
      } else {
        LANEWISE_AS_WRITTEN
        for (; i <= end - kVectors * lanes; i += kVectors * lanes) {
          Repeat<kVectors>([&](auto own) LANEWISE_INLINE {
            body(Whole{line, i + own * lanes, own, bypasses, kVectors > 1});
          });
        }
      }
      if constexpr (kVectors > 1) {
        LANEWISE_AS_WRITTEN
        for (; i <= end - lanes; i += lanes) body(Whole{line, i, 0, bypasses});
      }
      // A vector that overlapped the streamed part would have to fetch it back.
      if (i < end) body(Partial::Within(streams ? 0 : width, line, i, end - i, in_place));
      if (!HWY_ARCH_X86 || HWY_LIKELY(end == width)) return;
      i = end;
      begin_part(streams && !bypasses);
    }
  }

 private:
  using Whole = Cursor<Op, false, false>;
  using Partial = Cursor<Op, false, true>;

  static constexpr int64_t kFewestAlignedVectors = 32;

  // A group of registers already is several vectors.
  static constexpr int VectorsAtOnce(int unroll) { return std::max(unroll >> Op::kGroupLog2, 1); }

  // Takes `count` vectors from `first` through each phase in turn.
  template <int kVectors, int kPhases, int kSlots, class Body>
  HWY_INLINE void RunPhases(int64_t first, int64_t count, bool bypasses, const Body& body) const {
    std::array<Carried<kSlots>, kBlockVectors> block;
    Repeat<kPhases>([&]<int kNow>(Unroll<kNow>) LANEWISE_INLINE {
      constexpr int kStep = kNow == kPhases - 1 ? kVectors : 1;
      LANEWISE_AS_WRITTEN
      for (int64_t v = 0; v < count; v += kStep) {
        Repeat<kStep>([&](auto own) LANEWISE_INLINE {
          const Whole at = {line, first + (v + own) * Op::count(), own, bypasses, kStep > 1};
          body(InPhase<Whole, kPhases, kSlots>{at, kNow, &block[v + own]});
        });
      }
    });
  }

  // Has `loop` run `body` on `kVectors` neighbouring vectors, each with new accumulators, and joins
  // those into `totals`.
  template <int kVectors, class... Reducers, class Loop, class Body>
  HWY_INLINE void Fork(const Loop& loop, const Body& body, typename Reducers::V&... totals) const {
    [&](typename Reducers::V... own) LANEWISE_INLINE {
      const auto with_own = [&](const auto& earlier) LANEWISE_INLINE {
        loop([&](int64_t i) LANEWISE_INLINE {
          earlier(i);
          body(Whole{line, i + (kVectors - 1) * Op::count(), kVectors - 1}, own...);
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
  template <class Op, int kRows, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, Abreast<kRows> /*abreast*/,
                                 const Body& body) {
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    const bool in_place = tile.in_place;
    const bool is_one_row = tile.is_one_row;
    int64_t line = 0;
    if constexpr (kGoesAbreast && kRows > 1) {
      if (width < kFewestLongVectors * Op::count() && (kCheapMasks || width >= Op::count())) {
        LANEWISE_AS_WRITTEN
        for (; line <= lines - kRows; line += kRows) {
          RunAbreast<kRows>(ShortRow<Op, kRows>{line, width, in_place, is_one_row}, body);
        }
      }
    }
    LANEWISE_AS_WRITTEN
    for (; line < lines; ++line) body(RowAlong<Op>{{line, width, in_place, is_one_row}});
  }
};

// Calls `visit(cursor)` for each vector of a line from `i` on. Where masks are cheap, one copy of
// the visitor serves the whole vectors and the last, and its mask is made only twice.
template <class Op, bool kAcross, class Visit>
HWY_INLINE void ForVectors(int64_t line, int64_t i, int64_t width, const Visit& visit) {
  using Partial = Cursor<Op, kAcross, true>;
  const int64_t lanes = Op::count();
  if constexpr (kCheapMasks) {
    LANEWISE_AS_WRITTEN
    while (i < width) {
      const int64_t count = std::min(lanes, width - i);
      LANEWISE_AS_WRITTEN
      for (; i <= width - count; i += lanes) visit(Partial::Within(width, line, i, count));
    }
  } else {
    LANEWISE_AS_WRITTEN
    for (; i + lanes <= width; i += lanes) visit(Cursor<Op, kAcross, false>{line, i});
    if (i < width) visit(Partial::Within(width, line, i, width - i));
  }
}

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
  // Few enough streams for prefetchers and cache sets, and enough to spread the cost of partials.
  static constexpr int64_t kLinesAtOnce = 8;
  static constexpr int64_t kMostLastLines = 12;  // A few left over would not repay another sweep.

  template <class Op, int kVectors, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, Abreast<kVectors> /*abreast*/,
                                 const Body& body) {
    using Whole = Cursor<Op, true, false>;
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    LANEWISE_AS_WRITTEN
    for (int64_t line = 0, end = 0; line < lines; line = end) {
      end = lines - line <= kMostLastLines ? lines : line + kLinesAtOnce;
      int64_t i = 0;
      if constexpr (kGoesAbreast && kVectors > 1) {
        LANEWISE_AS_WRITTEN
        for (; i <= width - kVectors * Op::count(); i += kVectors * Op::count()) {
          const Whole first = {.line = line, .index = i, .paired = true};
          RunAbreast<kVectors>(RowsAcross<Op, Whole>{first, end}, body);
        }
      }
      ForVectors<Op, true>(line, i, width, [&](auto first) LANEWISE_INLINE {
        RunAbreast<1>(RowsAcross<Op, decltype(first)>{first, end}, body);
      });
    }
  }
};

// A row step: a map over the one line of row values.
template <class Op, class Body>
HWY_INLINE void ForRowValues(Op /*op*/, const Tile& tile, const Body& body) {
  ForVectors<Op, false>(0, 0, tile.width, body);
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
