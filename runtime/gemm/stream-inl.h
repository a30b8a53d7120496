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
      std::byte* sums = partial + v / kWidth * panel_bytes + v % kWidth * vector_bytes;
      const auto word = [&](int j) HWY_ATTR __attribute__((always_inline)) {
        return InRegister(R::template Across<true>(b + n * R::kLineBytes, args.b_stride, j,
                                                   args.columns - n, depth, args.flip));
      };
      LANEWISE_VECTOR_ARRAY(V, patch, kDepth);
      if (kHasMaskedLoads && whole_columns > 0) {
        LANEWISE_UNROLLED for (int j = 0; j < kDepth; ++j) patch[j] = word(j);
        ApplyPatch<Math, kDepth, 1, false>(patch, a, args.a_stride, args.rows, sums, ahead);
        continue;
      }
      LANEWISE_ROLLED
      for (int j = 0; j < kDepth && j * R::kGroup < depth; ++j) {
        patch[0] = word(j);
        ApplyPatch<Math, 1, 1, false>(patch, a + j * kWordBytes, args.a_stride, args.rows, sums,
                                      ahead);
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

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
