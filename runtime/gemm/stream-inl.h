// Products with few rows. A patch of B stays in registers while the rows of A pass over it, so B is
// read and converted once, in memory order, and the sums live in the L1 cache.
#if defined(LANEWISE_RUNTIME_GEMM_STREAM_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_GEMM_STREAM_INL_H_
#undef LANEWISE_RUNTIME_GEMM_STREAM_INL_H_
#else
#define LANEWISE_RUNTIME_GEMM_STREAM_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hwy/highway.h"
#include "runtime/gemm/kernels.h"
#include "runtime/gemm/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {

// Prefetches are best spread over the rows of A, but a narrow patch's row is too little work for
// that.
template <class Math>
inline constexpr bool kPrefetchesEachRow = Math::kTileVectors > 2;

// For each row of A, adds its next kDepth words times `patch` (kDepth by kWidth vectors) to its
// kWidth vectors of `partial`. With kAlong, a row gives kDepth vectors of words instead.
template <class Math, int kDepth, int kWidth, bool kAlong, class Patch>
HWY_INLINE void ApplyPatch(const Patch& patch, const std::byte* a, int64_t a_stride, int64_t rows,
                           std::byte* partial, Lookahead& ahead) {
  const typename Math::D d;
  using V = hn::Vec<decltype(d)>;
  constexpr int64_t kWordBytes = sizeof(typename Math::Sum);
  const int64_t vector_bytes = LanesOf(d) * kWordBytes;
  if constexpr (kDepth > 1 && !kPrefetchesEachRow<Math>) ahead.Advance();
  LANEWISE_ROLLED
  do {
    if constexpr (kDepth > 1 && kPrefetchesEachRow<Math>) ahead.Advance();
    LANEWISE_VECTOR_ARRAY(V, sums, kWidth);
    LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
      sums[v] = InRegister(LoadAnywhere(d, partial + v * vector_bytes));
    }
    LANEWISE_UNROLLED for (int j = 0; j < kDepth; ++j) {
      const V words =
          kAlong ? LoadAnywhere(d, a + j * vector_bytes) : BroadcastWord(d, a + j * kWordBytes);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        sums[v] = Math::MulAdd(words, patch[j * kWidth + v], sums[v]);
      }
    }
    LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
      StoreWords(d, sums[v], partial + v * vector_bytes);
    }
    a += a_stride;
    partial += Math::kTileVectors * vector_bytes;
  } while (--rows > 0);
}

inline constexpr int kPrefetchedRuns = 8;

// How many bytes after a load to prefetch: at least `runs` runs, and more if they are short.
HWY_INLINE int64_t PrefetchDistance(int64_t runs, int64_t run_bytes, int64_t stride) {
  constexpr int64_t kLeastBytes = 8192;
  return HWY_MAX(runs, kLeastBytes / run_bytes) * stride;
}

// Prefetches B for a loop that sweeps kSweepRuns runs of it at a time, a patch after another.
// Memory is fastest when it serves several distant runs at once, so the lookahead cuts across them.
template <class Math, int kSweepRuns>
class Sweeps {
 public:
  HWY_INLINE Sweeps(const StreamArgs& args, int64_t run_bytes, int64_t patch_run_bytes)
      : stride_(args.b_stride), run_lines_((run_bytes + kCacheLine - 1) / kCacheLine) {
    if (!args.prefetch) return;
    distance_ = PrefetchDistance(kRuns, run_bytes, stride_);
    const int64_t times = kPrefetchesEachRow<Math> ? args.rows : 1;
    lines_each_time_ = (kSweepRuns * patch_run_bytes - 1) / (kCacheLine * times) + 1;
  }

  // Call it before each sweep, with the start of the first run.
  HWY_INLINE void Start(const std::byte* b, Lookahead& ahead) {
    if (count_++ % (kRuns / kSweepRuns) != 0) return;
    ahead = {.next = reinterpret_cast<uintptr_t>(b) + distance_,
             .step = stride_,
             .stride = kCacheLine,
             .run_lines = kRuns,
             .runs = run_lines_,
             .lines_each_time = lines_each_time_};
  }

 private:
  static constexpr int64_t kRuns = HWY_MAX(kSweepRuns, kPrefetchedRuns);

  int64_t stride_;
  int64_t run_lines_;
  int64_t distance_ = 0;
  int64_t lines_each_time_ = 0;
  uint64_t count_ = 0;
};

// Adds the products of a single row of A to `args.partial`, in whole sweeps, and returns the depth
// that it reached. A's words stay in registers, and as there is no arithmetic to spread prefetches
// over, those go beside the loads.
template <class R>
HWY_INLINE int64_t SweepOneRow(const StreamArgs& args) {
  using Math = typename R::Math;
  using V = typename R::V;
  constexpr int kDepth = R::kSweepRows == kSweepWords ? kPrefetchedRuns : kSweepWords;
  constexpr int kWidth = Math::kTileVectors;
  constexpr int kRuns = R::RowOf(kDepth * R::kGroup);
  const typename R::D d;
  const int64_t lanes = LanesOf(d);
  const int64_t vector_bytes = lanes * Math::kWordBytes;
  const int64_t step = lanes * R::kLineBytes;
  const int64_t distance = PrefetchDistance(kRuns, args.columns * R::kLineBytes, args.b_stride);
  int64_t k = 0;
  for (; k + kDepth * R::kGroup <= args.depth; k += kDepth * R::kGroup) {
    const std::byte* a = args.a + k / R::kGroup * Math::kWordBytes;
    const std::byte* b = args.b + R::RowOf(k) * args.b_stride;
    std::byte* partial = args.partial;
    LANEWISE_VECTOR_ARRAY(V, words, kDepth);
    LANEWISE_UNROLLED for (int j = 0; j < kDepth; ++j) {
      words[j] = BroadcastWord(d, a + j * Math::kWordBytes);
    }
    int64_t left = args.columns;
    LANEWISE_ROLLED
    for (; left >= kWidth * lanes; left -= kWidth * lanes, b += kWidth * step) {
      for (int64_t offset = 0; args.prefetch && offset < kWidth * step; offset += kCacheLine) {
        LANEWISE_UNROLLED for (int run = 0; run < kRuns; ++run) {
          Prefetch(reinterpret_cast<uintptr_t>(b) + distance + run * args.b_stride + offset);
        }
      }
      LANEWISE_VECTOR_ARRAY(V, sums, kWidth);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        sums[v] = InRegister(LoadAnywhere(d, partial + v * vector_bytes));
      }
      LANEWISE_UNROLLED for (int j = 0; j < kDepth; ++j) {
        LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
          const V row = R::InPanel(b, args.b_stride, j, v, args.flip);
          sums[v] = Math::MulAdd(words[j], row, sums[v]);
        }
      }
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v, partial += vector_bytes) {
        StoreWords(d, sums[v], partial);
      }
    }
    LANEWISE_ROLLED
    for (; left > 0; left -= lanes, b += step, partial += vector_bytes) {
      V sums = LoadAnywhere(d, partial);
      HWY_UNROLL(1)
      for (int j = 0; j < kDepth; ++j) {
        const V row =
            R::template Across<true>(b, args.b_stride, j, left, args.depth - k, args.flip);
        sums = Math::MulAdd(BroadcastWord(d, a + j * Math::kWordBytes), row, sums);
      }
      StoreWords(d, sums, partial);
    }
  }
  return k;
}

// For B with adjacent columns. Each sum takes its words in order, as in a register tile.
template <class R>
void StreamAcross(const StreamArgs& arguments) {
  using Math = typename R::Math;
  using V = typename R::V;
  constexpr int kDepth = kSweepWords;
  constexpr int kWidth = Math::kTileVectors;
  constexpr int64_t kWordBytes = sizeof(typename Math::Sum);
  const StreamArgs args = arguments;
  const typename R::D d;
  const int64_t lanes = LanesOf(d);
  const int64_t vector_bytes = lanes * kWordBytes;
  const int64_t panel_columns = kWidth * lanes;
  // `partial` holds one panel after another, each with all of its rows.
  const int64_t panel_bytes = args.rows * kWidth * vector_bytes;
  std::memset(args.partial, 0, (args.columns + panel_columns - 1) / panel_columns * panel_bytes);

  const int64_t k = args.rows == 1 ? SweepOneRow<R>(args) : 0;
  const std::byte* a = args.a + k / R::kGroup * kWordBytes;
  const std::byte* b = args.b + R::RowOf(k) * args.b_stride;
  Sweeps<Math, R::kSweepRows> sweeps(args, args.columns * R::kLineBytes,
                                     panel_columns * R::kLineBytes);
  Lookahead ahead;
  for (int64_t depth = args.depth - k; depth > 0; depth -= kDepth * R::kGroup) {
    sweeps.Start(b, ahead);
    const int64_t whole_columns = depth >= kDepth * R::kGroup ? args.columns : 0;
    std::byte* partial = args.partial;
    int64_t n = 0;
    for (; n + panel_columns <= whole_columns; n += panel_columns, partial += panel_bytes) {
      const std::byte* from = b + n * R::kLineBytes;
      LANEWISE_VECTOR_ARRAY(V, patch, kDepth * kWidth);
      LANEWISE_UNROLLED for (int i = 0; i < kDepth * kWidth; ++i) {
        patch[i] = InRegister(R::InPanel(from, args.b_stride, i / kWidth, i % kWidth, args.flip));
      }
      ApplyPatch<Math, kDepth, kWidth, false>(patch, a, args.a_stride, args.rows, partial, ahead);
    }
    for (int v = 0; n < args.columns; n += lanes, ++v) {
      LANEWISE_ROLLED
      for (int j = 0; j < kDepth && j * R::kGroup < depth; ++j) {
        LANEWISE_VECTOR_ARRAY(V, patch, 1);
        patch[0] = InRegister(R::template Across<true>(b + n * R::kLineBytes, args.b_stride, j,
                                                       args.columns - n, depth, args.flip));
        ApplyPatch<Math, 1, 1, false>(
            patch, a + j * kWordBytes, args.a_stride, args.rows,
            partial + v / kWidth * panel_bytes + v % kWidth * vector_bytes, ahead);
      }
    }
    a += kDepth * kWordBytes;
    b += R::kSweepRows * args.b_stride;
  }

  for (int64_t r = 0; r < args.rows; ++r) {
    for (int64_t v = 0; v * lanes < args.columns; ++v) {
      const V sums = LoadAnywhere(
          d, args.partial + v / kWidth * panel_bytes + (r * kWidth + v % kWidth) * vector_bytes);
      DepositFirst(d, sums, args.c + r * args.c_stride + v * vector_bytes, args.accumulate,
                   HWY_MIN(args.columns - v * lanes, lanes));
    }
  }
}

// Adds up the 16-byte blocks of a vector.
template <class D>
HWY_INLINE auto SumOfBlocks(D /*d*/, hn::Vec<D> vector) {
  if constexpr (D().MaxBytes() <= 16) {
    return vector;
  } else {
    const hn::Half<D> half;
    return SumOfBlocks(half, hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
  }
}

// Adds up the lanes of each of the first `count` vectors of a panel's row at `spread`, all in the
// same order, and deposits the totals `stride` apart.
template <class Math>
HWY_INLINE void DepositTotals(const std::byte* spread, int64_t count, std::byte* c, int64_t stride,
                              bool accumulate) {
  using Sum = typename Math::Sum;
  const typename Math::D d;
  const int64_t vector_bytes = LanesOf(d) * sizeof(Sum);
  const auto at = [&](int64_t v) { return spread + v * vector_bytes; };
  Sum totals[Math::kTileVectors];
  if constexpr (!kSizelessVectors && Math::kTileVectors == 4 && sizeof(Sum) == 4) {
    const auto fold = [&](auto x, auto y) HWY_ATTR {
      return hn::Add(hn::InterleaveLower(d, x, y), hn::InterleaveUpper(d, x, y));
    };
    const auto four = SumOfBlocks(d, fold(fold(LoadAnywhere(d, at(0)), LoadAnywhere(d, at(2))),
                                          fold(LoadAnywhere(d, at(1)), LoadAnywhere(d, at(3)))));
    const hn::Full128<Sum> block;
    if (count == 4 && stride == sizeof(Sum)) return Deposit(block, four, c, accumulate);
    hn::StoreU(four, block, totals);
  } else {
    HWY_UNROLL(1)
    for (int64_t v = 0; v < count; ++v) totals[v] = hn::ReduceSum(d, LoadAnywhere(d, at(v)));
  }
  const hn::CappedTag<Sum, 1> one;
  HWY_UNROLL(1)
  for (int64_t v = 0; v < count; ++v)
    Deposit(one, hn::Set(one, totals[v]), c + v * stride, accumulate);
}

// StreamAlong for one row, whose sums fit in registers. It takes columns that are far apart, so
// that each of its runs goes on into the next column.
template <class R>
HWY_INLINE void StreamOneRowAlong(const StreamArgs& args) {
  using Math = typename R::Math;
  using V = typename R::V;
  constexpr int kWidth = kMaxTileVectors;  // Fewer sums would wait for each other.
  constexpr int kPanel = Math::kTileVectors;
  const typename R::D d;
  const int64_t vector_bytes = LanesOf(d) * Math::kWordBytes;
  const int64_t step = LanesOf(d) * R::kGroup;
  const int64_t apart = (args.columns + kWidth - 1) / kWidth;
  const int64_t distance = PrefetchDistance(1, kWidth * args.depth * R::kLineBytes, args.b_stride);
  for (int64_t n = 0; n < apart; ++n) {
    int64_t width = 0;
    const std::byte* lines[kWidth];  // The first column stands in for those past the edge.
    LANEWISE_VECTOR_ARRAY(V, sums, kWidth);
    LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
      const bool exists = n + v * apart < args.columns;
      width += exists ? 1 : 0;
      lines[v] = args.b + (exists ? n + v * apart : n) * args.b_stride;
      sums[v] = InRegister(hn::Zero(d));
    }
    const std::byte* a = args.a;
    int64_t k = 0;
    HWY_UNROLL(1)
    for (; k + step <= args.depth; k += step, a += vector_bytes) {
      if (args.prefetch) {
        LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
          Prefetch(reinterpret_cast<uintptr_t>(lines[v]) + k * R::kLineBytes + distance);
        }
      }
      const V words = LoadAnywhere(d, a);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        const V column = R::template Along<false>(lines[v] + k * R::kLineBytes, 0, args.flip);
        sums[v] = Math::MulAdd(words, column, sums[v]);
      }
    }
    LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
      if (k < args.depth) {
        const V column =
            R::template Along<true>(lines[v] + k * R::kLineBytes, args.depth - k, args.flip);
        sums[v] = Math::MulAdd(LoadAnywhere(d, a), column, sums[v]);
      }
      StoreWords(d, sums[v], args.partial + v % kPanel * vector_bytes);
      if (v % kPanel < kPanel - 1) continue;
      const int first = v + 1 - kPanel;
      if (first >= width) continue;
      DepositTotals<Math>(args.partial, HWY_MIN(width - first, kPanel),
                          args.c + (n + first * apart) * Math::kWordBytes, apart * Math::kWordBytes,
                          args.accumulate);
    }
  }
}

// For B with contiguous columns. Each sum is spread over a vector's lanes until the end.
template <class R>
void StreamAlong(const StreamArgs& arguments) {
  using Math = typename R::Math;
  using V = typename R::V;
  constexpr int kDepth = kSweepWords;
  constexpr int kWidth = Math::kTileVectors;
  const StreamArgs args = arguments;
  if (args.rows == 1) return StreamOneRowAlong<R>(args);
  const typename R::D d;
  const int64_t vector_bytes = LanesOf(d) * Math::kWordBytes;
  const int64_t step = LanesOf(d) * R::kGroup;

  // A is copied into the order in which it is read. As several runs, it would take the hardware's
  // prefetchers away from B.
  const int64_t piece_bytes = kDepth * vector_bytes;
  std::byte* const pieces = args.partial + args.rows * kWidth * vector_bytes;
  std::byte* to = pieces;
  for (int64_t i = 0; (i + 1) * kDepth * step <= args.depth; ++i) {
    LANEWISE_ROLLED
    for (int64_t r = 0; r < args.rows; ++r, to += piece_bytes) {
      const std::byte* from = args.a + r * args.a_stride + i * piece_bytes;
      LANEWISE_UNROLLED for (int j = 0; j < kDepth; ++j) {
        StoreWords(d, LoadAnywhere(d, from + j * vector_bytes), to + j * vector_bytes);
      }
    }
  }

  std::memset(args.partial, 0, args.rows * kWidth * vector_bytes);
  Sweeps<Math, kWidth> sweeps(args, args.depth * R::kLineBytes, kDepth * step * R::kLineBytes);
  Lookahead ahead;
  for (int64_t n = 0; n < args.columns; n += kWidth) {
    sweeps.Start(args.b + n * args.b_stride, ahead);
    const int64_t width = HWY_MIN(kWidth, args.columns - n);
    const std::byte* lines[kWidth];  // The last column stands in for those past the edge.
    LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
      lines[v] = args.b + (n + HWY_MIN(v, width - 1)) * args.b_stride;
    }

    const std::byte* a = args.a;
    int64_t k = 0;
    for (const std::byte* piece = pieces; k + kDepth * step <= args.depth;
         k += kDepth * step, a += piece_bytes, piece += args.rows * piece_bytes) {
      LANEWISE_VECTOR_ARRAY(V, patch, kDepth * kWidth);
      LANEWISE_UNROLLED for (int i = 0; i < kDepth * kWidth; ++i) {
        const std::byte* from = lines[i % kWidth] + (k + i / kWidth * step) * R::kLineBytes;
        patch[i] = InRegister(R::template Along<false>(from, 0, args.flip));
      }
      ApplyPatch<Math, kDepth, kWidth, true>(patch, piece, piece_bytes, args.rows, args.partial,
                                             ahead);
    }
    for (; k < args.depth; k += step, a += vector_bytes) {
      LANEWISE_VECTOR_ARRAY(V, patch, kWidth);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        patch[v] = InRegister(
            R::template Along<true>(lines[v] + k * R::kLineBytes, args.depth - k, args.flip));
      }
      ApplyPatch<Math, 1, kWidth, true>(patch, a, args.a_stride, args.rows, args.partial, ahead);
    }

    for (int64_t r = 0; r < args.rows; ++r) {
      std::byte* spread = args.partial + r * kWidth * vector_bytes;
      DepositTotals<Math>(spread, width, args.c + r * args.c_stride + n * Math::kWordBytes,
                          Math::kWordBytes, args.accumulate);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        StoreWords(d, hn::Zero(d), spread + v * vector_bytes);
      }
    }
  }
}

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
