// The two loop skeletons, which serve every step of every kernel:
//
//   Walk::ForRows(op, tile, [&](auto row) {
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
#include <cstdint>
#include <type_traits>
#include <utility>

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
  bool in_place;

  template <class T>
  HWY_INLINE auto Load(const Rows<T>& slot) const {
    return Broadcast<Op, T>(slot.At(0, line));
  }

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
      // In a short row one accumulator will do, as the next rows hide its latency.
      if (kVectors == 1 || width >= 3 * kVectors * lanes) {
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
      ((*reducers.At(0, line) = Reducers::OfLanes(totals)), ...);
    }(Reducers::Identity()...);
  }

  // On x86 a long row goes in up to three parts, so that the middle one stores whole cache lines of
  // `output`. Other stores cost twice as much, and cannot bypass the cache.
  template <int kUnroll, class T, Extent kExtent, class Body>
  HWY_INLINE void Map(Unroll<kUnroll> /*unroll*/, const Handle<T, kExtent>& output,
                      const Body& body) const {
    constexpr int kVectors = VectorsAtOnce(kUnroll);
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
      LANEWISE_AS_WRITTEN
      for (; i <= end - kVectors * lanes; i += kVectors * lanes) {
        [&]<int... kOwn>(std::integer_sequence<int, kOwn...>) LANEWISE_INLINE {
          (body(Whole{line, i + kOwn * lanes, kOwn, bypasses}), ...);
        }(std::make_integer_sequence<int, kVectors>());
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
  template <class Op, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, const Body& body) {
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    const bool in_place = tile.in_place;
    LANEWISE_AS_WRITTEN
    for (int64_t line = 0; line < lines; ++line) body(RowAlong<Op>{line, width, in_place});
  }
};

// Calls `visit(cursor)` for each vector of a line. Where masks are cheap, one copy of the visitor
// serves the whole vectors and the last, and its mask is made only twice.
template <class Op, bool kAcross, class Visit>
HWY_INLINE void ForVectors(int64_t line, int64_t width, const Visit& visit) {
  using Partial = Cursor<Op, kAcross, true>;
  const int64_t lanes = Op::count();
  int64_t i = 0;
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

// A few elements of each of a vector of rows, one row to a lane.
template <class At>
struct RowsAcross {
  At first;
  int64_t end;

  template <class T>
  HWY_INLINE auto Load(const Rows<T>& slot) const {
    return first.Load(slot);
  }

  template <int kUnroll, class Body, class... Reducers>
  HWY_INLINE void Fold(Unroll<kUnroll> /*unroll*/, const Body& body,
                       const Reducers&... reducers) const {
    [&](typename Reducers::V... totals) LANEWISE_INLINE {
      LANEWISE_AS_WRITTEN
      for (auto at = first; at.line < end; ++at.line) body(at, totals...);
      if (first.line > 0) ((totals = Reducers::Join(first.Load(reducers), totals)), ...);
      (first.Store(reducers, totals), ...);
    }(Reducers::Identity()...);
  }

  template <class Unroll, class Output, class Body>
  HWY_INLINE void Map(Unroll unroll, const Output& /*output*/, const Body& body) const {
    Fold(unroll, body);
  }
};

struct Across {
  // Few enough streams for prefetchers and cache sets, and enough to spread the cost of partials.
  static constexpr int64_t kLinesAtOnce = 8;
  static constexpr int64_t kMostLastLines = 12;  // A few left over would not repay another sweep.

  template <class Op, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, const Body& body) {
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    LANEWISE_AS_WRITTEN
    for (int64_t line = 0, end = 0; line < lines; line = end) {
      end = lines - line <= kMostLastLines ? lines : line + kLinesAtOnce;
      ForVectors<Op, true>(line, width, [&](auto first) LANEWISE_INLINE {
        body(RowsAcross<decltype(first)>{first, end});
      });
    }
  }
};

// A row step: a map over the one line of row values.
template <class Op, class Body>
HWY_INLINE void ForRowValues(Op /*op*/, const Tile& tile, const Body& body) {
  ForVectors<Op, false>(0, tile.width, body);
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
