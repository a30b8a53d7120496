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

// For each row of A, adds its next kDepth words times `patch` (kDepth by kWidth vectors) to its
// kWidth vectors of `partial`. With kAlong, a row gives kDepth vectors of words instead.
template <class Math, int kDepth, int kWidth, bool kAlong, class Patch>
HWY_INLINE void ApplyPatch(const Patch& patch, const std::byte* a, int64_t a_stride, int64_t rows,
                           std::byte* partial, Lookahead& ahead) {
  const typename Math::D d;
  using V = hn::Vec<decltype(d)>;
  constexpr int64_t kWordBytes = sizeof(typename Math::Sum);
  const int64_t vector_bytes = LanesOf(d) * kWordBytes;
  LANEWISE_ROLLED
  do {
    if constexpr (kDepth > 1) ahead.Advance();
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

// Prefetches B for a loop that sweeps kSweepRuns runs of it at a time, a patch after another.
// Memory is fastest when it serves several distant runs at once, so the lookahead cuts across them.
// It advances with each row of A. A single row has no arithmetic to spread it over, and prefetches
// beside its loads instead.
template <int kSweepRuns>
class Sweeps {
 public:
  HWY_INLINE Sweeps(const StreamArgs& args, int64_t run_bytes, int64_t patch_run_bytes)
      : stride_(args.b_stride), run_lines_((run_bytes + kCacheLine - 1) / kCacheLine) {
    if (!args.prefetch) return;
    distance_ = HWY_MAX(args.rows == 1 ? kSweepRuns : kRuns, kLeastBytes / run_bytes) * stride_;
    beside_loads_ = args.rows == 1;
    if (beside_loads_) return;
    lines_each_row_ = (kSweepRuns * patch_run_bytes - 1) / (kCacheLine * args.rows) + 1;
  }

  // Call it before each sweep, with the start of the first run.
  HWY_INLINE void Start(const std::byte* b, Lookahead& ahead) {
    if (count_++ % (kRuns / kSweepRuns) != 0) return;
    ahead = {.next = reinterpret_cast<uintptr_t>(b) + distance_,
             .step = stride_,
             .stride = kCacheLine,
             .run_lines = kRuns,
             .runs = run_lines_,
             .lines_each_time = lines_each_row_};
  }

  // Call it before loading `bytes` of each run, from `b` on in the first.
  HWY_INLINE void Load(const std::byte* b, int64_t bytes) const {
    if (!beside_loads_) return;
    const uintptr_t next = reinterpret_cast<uintptr_t>(b) + distance_;
    for (int64_t offset = 0; offset < bytes; offset += kCacheLine) {
      LANEWISE_UNROLLED for (int run = 0; run < kSweepRuns; ++run) {
        PrefetchToL2(next + run * stride_ + offset);
      }
    }
  }

 private:
  static constexpr int64_t kRuns = HWY_MAX(kSweepRuns, 8);
  static constexpr int64_t kLeastBytes = 8192;  // Ahead of the reads.

  int64_t stride_;
  int64_t run_lines_;
  int64_t distance_ = 0;
  int64_t lines_each_row_ = 0;
  bool beside_loads_ = false;
  uint64_t count_ = 0;
};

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

  const std::byte* a = args.a;
  const std::byte* b = args.b;
  Sweeps<R::kSweepRows> sweeps(args, args.columns * R::kLineBytes, panel_columns * R::kLineBytes);
  Lookahead ahead;
  for (int64_t depth = args.depth; depth > 0; depth -= kDepth * R::kGroup) {
    sweeps.Start(b, ahead);
    const int64_t whole_columns = depth >= kDepth * R::kGroup ? args.columns : 0;
    std::byte* partial = args.partial;
    int64_t n = 0;
    for (; n + panel_columns <= whole_columns; n += panel_columns, partial += panel_bytes) {
      const std::byte* from = b + n * R::kLineBytes;
      sweeps.Load(from, panel_columns * R::kLineBytes);
      LANEWISE_VECTOR_ARRAY(V, patch, kDepth * kWidth);
      LANEWISE_UNROLLED for (int i = 0; i < kDepth * kWidth; ++i) {
        patch[i] = InRegister(R::template Across<false>(
            from + i % kWidth * lanes * R::kLineBytes, args.b_stride, i / kWidth, 0, 0, args.flip));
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

// For B with contiguous columns. Each sum is spread over a vector's lanes until the end.
template <class R>
void StreamAlong(const StreamArgs& arguments) {
  using Math = typename R::Math;
  using V = typename R::V;
  using Sum = typename Math::Sum;
  constexpr int kDepth = kSweepWords;
  constexpr int kWidth = Math::kTileVectors;
  const StreamArgs args = arguments;
  const typename R::D d;
  const int64_t vector_bytes = LanesOf(d) * sizeof(Sum);
  const int64_t step = LanesOf(d) * R::kGroup;

  Sweeps<kWidth> sweeps(args, args.depth * R::kLineBytes, kDepth * step * R::kLineBytes);
  Lookahead ahead;
  for (int64_t n = 0; n < args.columns; n += kWidth) {
    sweeps.Start(args.b + n * args.b_stride, ahead);
    const int64_t width = HWY_MIN(kWidth, args.columns - n);
    const std::byte* lines[kWidth];  // The last column stands in for those past the edge.
    LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
      lines[v] = args.b + (n + HWY_MIN(v, width - 1)) * args.b_stride;
    }
    for (int64_t r = 0; r < args.rows; ++r) {
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        StoreWords(d, hn::Zero(d), args.partial + (r * kWidth + v) * vector_bytes);
      }
    }

    const std::byte* a = args.a;
    int64_t k = 0;
    if (args.rows == 1) {  // The same sums, which now fit in registers.
      LANEWISE_VECTOR_ARRAY(V, sums, kWidth);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) sums[v] = InRegister(hn::Zero(d));
      HWY_UNROLL(1)
      for (; k + step <= args.depth; k += step, a += vector_bytes) {
        sweeps.Load(lines[0] + k * R::kLineBytes, step * R::kLineBytes);
        const V words = LoadAnywhere(d, a);
        LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
          const V column = R::template Along<false>(lines[v] + k * R::kLineBytes, 0, args.flip);
          sums[v] = Math::MulAdd(words, column, sums[v]);
        }
      }
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v)
          StoreWords(d, sums[v], args.partial + v * vector_bytes);
    }
    for (; k + kDepth * step <= args.depth; k += kDepth * step, a += kDepth * vector_bytes) {
      LANEWISE_VECTOR_ARRAY(V, patch, kDepth * kWidth);
      LANEWISE_UNROLLED for (int i = 0; i < kDepth * kWidth; ++i) {
        const std::byte* from = lines[i % kWidth] + (k + i / kWidth * step) * R::kLineBytes;
        patch[i] = InRegister(R::template Along<false>(from, 0, args.flip));
      }
      ApplyPatch<Math, kDepth, kWidth, true>(patch, a, args.a_stride, args.rows, args.partial,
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

    const hn::CappedTag<Sum, 1> one;
    for (int64_t r = 0; r < args.rows; ++r) {
      HWY_UNROLL(1)
      for (int64_t v = 0; v < width; ++v) {
        const V spread = LoadAnywhere(d, args.partial + (r * kWidth + v) * vector_bytes);
        Deposit(one, hn::Set(one, hn::ReduceSum(d, spread)),
                args.c + r * args.c_stride + (n + v) * sizeof(Sum), args.accumulate);
      }
    }
  }
}

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
