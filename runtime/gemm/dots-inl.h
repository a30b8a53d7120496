// Streaming for a B with contiguous columns. Each result is a dot product, which is spread over a
// vector's lanes until the end. Every loop here adds in the same order.
#if defined(LANEWISE_RUNTIME_GEMM_DOTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_GEMM_DOTS_INL_H_
#undef LANEWISE_RUNTIME_GEMM_DOTS_INL_H_
#else
#define LANEWISE_RUNTIME_GEMM_DOTS_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/gemm/kernels.h"
#include "runtime/gemm/stream-inl.h"
#include "runtime/gemm/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {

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

// Adds up the lanes of `spread(v)` for each v of a panel's row that is below `count`, all in the
// same order, and deposits the totals `stride` apart.
template <class Math, class Spread>
HWY_INLINE void DepositTotals(const Spread& spread, int64_t count, std::byte* c, int64_t stride,
                              bool accumulate) {
  using Sum = typename Math::Sum;
  const typename Math::D d;
  Sum totals[Math::kTileVectors];
  if constexpr (!kSizelessVectors && Math::kTileVectors == 4 && sizeof(Sum) == 4) {
    const auto fold = [&](auto x, auto y) HWY_ATTR {
      return hn::Add(hn::InterleaveLower(d, x, y), hn::InterleaveUpper(d, x, y));
    };
    const auto four = SumOfBlocks(d, fold(fold(spread(0), spread(2)), fold(spread(1), spread(3))));
    const hn::Full128<Sum> block;
    if (HWY_LIKELY(count == 4 && stride == sizeof(Sum))) return Deposit(block, four, c, accumulate);
    hn::StoreU(four, block, totals);
  } else {
    LANEWISE_UNROLLED for (int v = 0; v < Math::kTileVectors; ++v) {
      totals[v] = hn::ReduceSum(d, spread(v));
    }
  }
  const hn::CappedTag<Sum, 1> one;
  HWY_UNROLL(1)
  for (int64_t v = 0; v < count; ++v)
    Deposit(one, hn::Set(one, totals[v]), c + v * stride, accumulate);
}

// Copies the words of `rows` rows of A from element `k` on, `count` vectors of each, and pads them
// with zeros.
template <class R>
HWY_INLINE void CopyEnds(const StreamArgs& args, int64_t row, int64_t rows, int64_t k,
                         int64_t count, std::byte* to) {
  const typename R::D d;
  const int64_t lanes = LanesOf(d);
  const int64_t words = (args.depth + R::kGroup - 1) / R::kGroup;
  LANEWISE_ROLLED
  for (int64_t word = k / R::kGroup; count > 0; --count, word += lanes) {
    LANEWISE_ROLLED
    for (int64_t r = row; r < row + rows; ++r, to += lanes * R::Math::kWordBytes) {
      const std::byte* from = args.a + r * args.a_stride + word * R::Math::kWordBytes;
      StoreWords(d, LoadAnywhere<true>(d, from, words - word), to);
    }
  }
}

// Few sums would wait for each other.
template <class Math, int kRows>
inline constexpr int kDotColumns = kRows == 1 ? kMaxTileVectors : Math::kTileVectors;

// `count` groups of `width` columns, of which the first starts at column `first`.
struct ColumnGroups {
  int64_t first;
  int64_t count;
  int64_t width;
  int64_t apart;    // From one column of a group to the next.
  int64_t advance;  // From one group to the next.
};

// For `kRows` rows from `row`, whose last vectors are in `args.partial`. A group's sums stay in
// registers.
template <class R, int kRows>
HWY_NOINLINE void DotGroups(const StreamArgs& arguments, int64_t row, const ColumnGroups groups) {
  using Math = typename R::Math;
  using V = typename R::V;
  constexpr int kPanel = Math::kTileVectors;
  constexpr int kWidth = kDotColumns<Math, kRows>;
  const StreamArgs args = arguments;
  const typename R::D d;
  const int64_t vector_bytes = LanesOf(d) * Math::kWordBytes;
  const int64_t step = LanesOf(d) * R::kGroup;
  const int64_t whole = args.depth & -step;
  const int64_t b_advance = groups.advance * args.b_stride;
  const int64_t c_apart = groups.apart * Math::kWordBytes;
  const int64_t distance =
      args.prefetch ? PrefetchDistance(1, kWidth * args.depth * R::kLineBytes, b_advance) : 0;
  int64_t offsets[kWidth];  // The first column stands in for those that a group lacks.
  LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
    offsets[v] = v < groups.width ? v * groups.apart * args.b_stride : 0;
  }
  const std::byte* b = args.b + groups.first * args.b_stride;
  std::byte* c = args.c + row * args.c_stride + groups.first * Math::kWordBytes;
  for (int64_t left = groups.count; left > 0;
       --left, b += b_advance, c += groups.advance * Math::kWordBytes) {
    LANEWISE_VECTOR_ARRAY(V, sums, kRows * kWidth);
    LANEWISE_UNROLLED for (int i = 0; i < kRows * kWidth; ++i) sums[i] = InRegister(hn::Zero(d));
    const auto add = [&](auto is_edge, int64_t k, const std::byte* a,
                         int64_t a_stride) HWY_ATTR __attribute__((always_inline)) {
      const std::byte* from = b + k * R::kLineBytes;
      if (args.prefetch) {
        LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
          Prefetch(reinterpret_cast<uintptr_t>(from) + offsets[v] + distance);
        }
      }
      LANEWISE_VECTOR_ARRAY(V, parts, kWidth);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        parts[v] =
            InRegister(R::template Along<is_edge>(from + offsets[v], args.depth - k, args.flip));
      }
      LANEWISE_UNROLLED for (int r = 0; r < kRows; ++r) {
        const V words = LoadAnywhere(d, a + r * a_stride);
        LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
          sums[r * kWidth + v] = Math::MulAdd(words, parts[v], sums[r * kWidth + v]);
        }
      }
    };
    const std::byte* a = args.a + row * args.a_stride;
    HWY_UNROLL(1)
    for (int64_t k = 0; k < whole; k += step, a += vector_bytes)
      add(std::false_type(), k, a, args.a_stride);
    if (whole < args.depth) add(std::true_type(), whole, args.partial, vector_bytes);

    LANEWISE_UNROLLED for (int i = 0; i < kRows * kWidth; i += kPanel) {
      const int first = i % kWidth;
      if (first > 0 && first >= groups.width) continue;
      const auto spread = [&](int v) HWY_ATTR
          __attribute__((always_inline)) { return sums[i + v]; };
      DepositTotals<Math>(spread, HWY_MIN(groups.width - first, kPanel),
                          c + i / kWidth * args.c_stride + first * c_apart, c_apart,
                          args.accumulate);
    }
  }
}

template <class R, int kRows>
HWY_INLINE void DotsInRegisters(const StreamArgs& args, int64_t row) {
  constexpr int kWidth = kDotColumns<typename R::Math, kRows>;
  const int64_t whole = args.depth & -(LanesOf(typename R::D()) * R::kGroup);
  if (whole < args.depth) CopyEnds<R>(args, row, kRows, whole, 1, args.partial);
  // Long columns are taken far apart, so that each run of memory goes on into the next column.
  const bool is_long = args.depth * R::kLineBytes >= 4 * kCacheLine;
  const int64_t count = args.columns / kWidth;
  const int64_t rest = args.columns % kWidth;
  if (count > 0)
    DotGroups<R, kRows>(args, row, {0, count, kWidth, is_long ? count : 1, is_long ? 1 : kWidth});
  if (rest > 0) DotGroups<R, kRows>(args, row, {count * kWidth, 1, rest, 1, 0});
}

// For any rows, which pass over a patch of B. Their sums are in the L1 cache.
template <class R>
HWY_NOINLINE void DotsInCache(const StreamArgs& arguments) {
  using Math = typename R::Math;
  using V = typename R::V;
  constexpr int kDepth = kSweepWords;
  constexpr int kWidth = Math::kTileVectors;
  const StreamArgs args = arguments;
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

  const int64_t whole = args.depth & -(kDepth * step);
  CopyEnds<R>(args, 0, args.rows, whole, (args.depth - whole + step - 1) / step, to);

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

    const std::byte* piece = pieces;
    int64_t k = 0;
    for (; k < whole; k += kDepth * step, piece += args.rows * piece_bytes) {
      LANEWISE_VECTOR_ARRAY(V, patch, kDepth * kWidth);
      LANEWISE_UNROLLED for (int i = 0; i < kDepth * kWidth; ++i) {
        const std::byte* from = lines[i % kWidth] + (k + i / kWidth * step) * R::kLineBytes;
        patch[i] = InRegister(R::template Along<false>(from, 0, args.flip));
      }
      ApplyPatch<Math, kDepth, kWidth, true>(patch, piece, piece_bytes, args.rows, args.partial,
                                             ahead);
    }
    for (; k < args.depth; k += step, piece += args.rows * vector_bytes) {
      LANEWISE_VECTOR_ARRAY(V, patch, kWidth);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        patch[v] = InRegister(
            R::template Along<true>(lines[v] + k * R::kLineBytes, args.depth - k, args.flip));
      }
      ApplyPatch<Math, 1, kWidth, true>(patch, piece, vector_bytes, args.rows, args.partial, ahead);
    }

    for (int64_t r = 0; r < args.rows; ++r) {
      std::byte* spread = args.partial + r * kWidth * vector_bytes;
      const auto at = [&](int v) HWY_ATTR { return LoadAnywhere(d, spread + v * vector_bytes); };
      DepositTotals<Math>(at, width, args.c + r * args.c_stride + n * Math::kWordBytes,
                          Math::kWordBytes, args.accumulate);
      LANEWISE_UNROLLED for (int v = 0; v < kWidth; ++v) {
        StoreWords(d, hn::Zero(d), spread + v * vector_bytes);
      }
    }
  }
}

template <class R>
void StreamAlong(const StreamArgs& args) {
  constexpr int64_t kFewestVectors = 32;
  // Only a large B repays the copy of A, by being read and converted just once.
  const int64_t vectors = args.depth / (LanesOf(typename R::D()) * R::kGroup);
  if (args.rows > 2 && vectors >= kFewestVectors && args.columns >= kColumnsToCopyA)
    return DotsInCache<R>(args);
  int64_t row = 0;
  for (; row + 4 <= args.rows; row += 4) DotsInRegisters<R, 4>(args, row);
  if (row + 2 <= args.rows) DotsInRegisters<R, 2>(args, row);
  if (args.rows % 2 != 0) DotsInRegisters<R, 1>(args, args.rows - 1);
}

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
