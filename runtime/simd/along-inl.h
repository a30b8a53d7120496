// The skeleton whose lanes run along a row.
#if defined(LANEWISE_RUNTIME_SIMD_ALONG_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_ALONG_INL_H_
#undef LANEWISE_RUNTIME_SIMD_ALONG_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_ALONG_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/abreast-inl.h"
#include "runtime/simd/cursor-inl.h"
#include "runtime/simd/loops-inl.h"
#include "runtime/simd/phases-inl.h"
#include "runtime/simd/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// A row of fewer vectors has one accumulator, as the next rows hide its latency.
inline constexpr int64_t kFewestLongVectors = kGoesAbreast ? 17 : 12;

// Such a row, with lanes along it, for RunAbreast. If `kIsTiny` it has less than one vector, which
// takes masks, and otherwise at least one.
template <class Op, int kRows, bool kIsTiny = false>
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
    if constexpr (!kIsTiny) {
      LANEWISE_AS_WRITTEN
      for (int64_t i = 0; i < width - rest; i += Op::count()) {
        visit(Cursor<Op, false, false>{line, i, 0, /*bypasses=*/true, Pairing::kLines});
      }
      if (rest == 0) return;
    }
    visit(Cursor<Op, false, true>::Within(width, line, kIsTiny ? 0 : width - rest, rest, in_place));
  }

  template <class At>
  HWY_INLINE At Own(At at) const {
    at.line = line;
    at.unrolled = position;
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
  template <int kUnroll, int kPhases, int kSlots, class Body, class... Reducers>
  HWY_INLINE void Fold(Unroll<kUnroll> /*unroll*/, Phases<kPhases, kSlots> phases, const Body& body,
                       const Reducers&... reducers) const {
    constexpr int kVectors = VectorsAtOnce(kUnroll);
    const int64_t lanes = Op::count();
    const int64_t rest = width & (lanes - 1);
    const int64_t terms = TermsInSubtotal(kVectors * lanes);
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
          if constexpr (kRunsPhases && kPhases > 1) {
            constexpr int64_t kTerms = TermsInSubtotal(kVectors * hn::MaxLanes(typename Op::D()));
            std::array<Carried<kSlots>, kTerms * kVectors> block;
            RunEarlyPhases(phases, i, (end - i) / lanes & -kVectors, block.data(),
                           [&](auto at) LANEWISE_INLINE { body(at, totals...); });
            Carried<kSlots>* next = block.data();
            const auto last_phase = [&](Whole at, auto&... own) LANEWISE_INLINE {
              body(InPhase<Whole, kPhases, kSlots>{at, kPhases - 1, next++}, own...);
            };
            Fork<kVectors, Reducers...>(loop, last_phase, totals...);
          } else {
            Fork<kVectors, Reducers...>(loop, body, totals...);
          }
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
  HWY_INLINE void Map(Unroll<kUnroll> /*unroll*/, Phases<kPhases, kSlots> phases,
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
          const int64_t count = std::min((end - i) / lanes, kBlockVectors<kSlots>) & -kVectors;
          RunPhases<kVectors>(phases, i, count, bypasses, body);
          i += count * lanes;
        }
      } else {
        LANEWISE_AS_WRITTEN
        for (; i <= end - kVectors * lanes; i += kVectors * lanes) {
          Repeat<kVectors>([&](auto own) LANEWISE_INLINE {
            body(Whole{line, i + own * lanes, own, bypasses, PairsOf(Pairing::kVectors, kVectors)});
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

  // An accumulator joins the total after so many terms, so that neither gets many in a chunk.
  static constexpr int64_t TermsInSubtotal(int64_t lanes) { return lanes < 8 ? 64 : 16; }

  // Takes `count` vectors from `first` through each phase but the last, in turn.
  template <int kPhases, int kSlots, class Body>
  HWY_INLINE void RunEarlyPhases(Phases<kPhases, kSlots> /*phases*/, int64_t first, int64_t count,
                                 Carried<kSlots>* block, const Body& body) const {
    Repeat<kPhases - 1>([&](int now) LANEWISE_INLINE {
      LANEWISE_AS_WRITTEN
      for (int64_t v = 0; v < count; ++v) {
        body(InPhase<Whole, kPhases, kSlots>{{line, first + v * Op::count()}, now, block + v});
      }
    });
  }

  // And through the last too, `kVectors` at a time.
  template <int kVectors, int kPhases, int kSlots, class Body>
  HWY_INLINE void RunPhases(Phases<kPhases, kSlots> phases, int64_t first, int64_t count,
                            bool bypasses, const Body& body) const {
    std::array<Carried<kSlots>, kBlockVectors<kSlots>> block;
    RunEarlyPhases(phases, first, count, block.data(), body);
    LANEWISE_AS_WRITTEN
    for (int64_t v = 0; v < count; v += kVectors) {
      Repeat<kVectors>([&](auto own) LANEWISE_INLINE {
        const Whole at = {line, first + (v + own) * Op::count(), own, bypasses,
                          PairsOf(Pairing::kVectors, kVectors)};
        body(InPhase<Whole, kPhases, kSlots>{at, kPhases - 1, &block[v + own]});
      });
    }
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
  static HWY_INLINE std::false_type Repeats(const Tile& /*tile*/, int /*group*/) { return {}; }

  template <class Op, int kRows, class Body>
  static HWY_INLINE void ForRows(Op /*op*/, const Tile& tile, Abreast<kRows> /*abreast*/,
                                 const Body& body) {
    const int64_t lines = tile.lines;
    const int64_t width = tile.width;
    const bool in_place = tile.in_place;
    const bool is_one_row = tile.is_one_row;
    int64_t line = 0;
    if constexpr (kGoesAbreast && kRows > 1) {
      const auto go_abreast = [&]<bool kIsTiny>() LANEWISE_INLINE {
        LANEWISE_AS_WRITTEN
        for (; line <= lines - kRows; line += kRows) {
          if constexpr (!kIsTiny) FetchLeads(tile, line, kRows);
          RunAbreast<kRows>(ShortRow<Op, kRows, kIsTiny>{line, width, in_place, is_one_row}, body);
        }
      };
      if (width < Op::count()) {
        if constexpr (kCheapMasks) go_abreast.template operator()<true>();
      } else if (width < kFewestLongVectors * Op::count()) {
        go_abreast.template operator()<false>();
      }
    }
    LANEWISE_AS_WRITTEN
    for (; line < lines; ++line) {
      FetchLeads(tile, line, 1);
      body(RowAlong<Op>{{line, width, in_place, is_one_row}});
    }
  }

 private:
  // It takes all from the tile, so as to hold no register in the usual case, where there are none.
  static HWY_INLINE void FetchLeads(const Tile& tile, int64_t first, int64_t count) {
    if (!HWY_ARCH_X86 || HWY_LIKELY(tile.leads.empty())) return;
    LANEWISE_AS_WRITTEN
    for (const Lead& lead : tile.leads) {
      LANEWISE_AS_WRITTEN
      for (int64_t line = first; line < first + count; ++line) {
        LANEWISE_AS_WRITTEN
        for (int64_t i = 0; i < lead.line_bytes; i += kCacheLineBytes) {
          FetchAhead(lead.data + line * lead.stride + i, lead.ahead);
        }
      }
    }
  }
};

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
