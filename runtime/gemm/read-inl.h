// Reads operands as vectors of words, and copies them into the layouts that the tiles read.
#if defined(LANEWISE_RUNTIME_GEMM_READ_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_GEMM_READ_INL_H_
#undef LANEWISE_RUNTIME_GEMM_READ_INL_H_
#else
#define LANEWISE_RUNTIME_GEMM_READ_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/gemm/kernels.h"
#include "runtime/gemm/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {

// Alternates the lanes of type T from the lower or upper halves of two vectors.
template <class T, class V>
HWY_INLINE V Zip(bool upper, V even, V odd) {
  const hn::Repartition<T, hn::DFromV<V>> d;
  const auto x = hn::BitCast(d, even);
  const auto y = hn::BitCast(d, odd);
  return hn::BitCast(hn::DFromV<V>(),
                     upper ? hn::InterleaveWholeUpper(d, x, y) : hn::InterleaveWholeLower(d, x, y));
}

// Reads elements of type From as words of the arithmetic Math. In memory, kFromGroup successive
// elements of a line are adjacent. With kEdge, nothing past the given counts is touched.
template <class MathT, class From, int kFromGroup = 1>
struct Read {
  using Math = MathT;
  using D = typename Math::D;
  using V = hn::Vec<D>;
  static constexpr int kGroup = Math::kGroup;
  static constexpr int64_t kLineBytes = sizeof(From) * kFromGroup;

  // The rows of the source that hold kSweepWords words.
  static constexpr int kSweepRows = kSweepWords * kGroup / kFromGroup;

  // The row of the source that holds element `k` of each line.
  static constexpr int64_t RowOf(int64_t k) { return k / kFromGroup; }

  static HWY_INLINE V Flipped(V words, bool flip) {
    if constexpr (kGroup == 4) {
      return hn::Xor(words, hn::Set(D(), flip ? static_cast<int32_t>(0x80808080) : 0));
    } else {
      return words;
    }
  }

  // Word `word` of a vector of adjacent lines, of which `lines` by `depth` elements exist.
  template <bool kEdge>
  static HWY_INLINE V Across(const std::byte* from, int64_t stride, int64_t word, int64_t lines,
                             int64_t depth, bool flip) {
    const D d;
    const hn::RebindToSigned<D> di;
    if constexpr (kFromGroup == kGroup && kGroup > 1) {
      return Flipped(LoadAnywhere<kEdge>(d, from + word * stride, lines), flip);
    } else if constexpr (kFromGroup > 1) {  // Picks one element out of each group.
      constexpr int kBits = 8 * sizeof(From);
      const auto groups = LoadAnywhere<kEdge>(di, from + word / kFromGroup * stride, lines);
      const int above = (kFromGroup - 1 - static_cast<int>(word % kFromGroup)) * kBits;
      const auto top = hn::ShiftLeftSame(groups, above);
      if constexpr (std::is_same_v<From, hwy::bfloat16_t>) {
        return hn::BitCast(d, above != 0 ? top : hn::And(top, hn::Set(di, -0x10000)));
      } else {
        const auto low = hn::ShiftRight<32 - kBits>(top);
        return hn::ConvertTo(d, std::is_signed_v<From> ? low : hn::And(low, hn::Set(di, 0xFF)));
      }
    } else if constexpr (kGroup > 1) {  // Interleaves several rows.
      constexpr int kBits = 32 / kGroup;
      constexpr bool kWidens = 8 * sizeof(From) < kBits;
      using Raw = std::conditional_t<kWidens, From, hwy::UnsignedFromSize<sizeof(From)>>;
      auto words = hn::Zero(di);
      LANEWISE_UNROLLED for (int i = 0; i < kGroup; ++i) {
        const int64_t k = word * kGroup + i;
        if (kEdge && k >= depth) break;
        auto row = LoadWidened<Raw, kEdge>(di, from + k * stride, lines);
        if (std::is_signed_v<Raw> && i == 0) row = hn::And(row, hn::Set(di, (1 << kBits) - 1));
        words = hn::Or(words, hn::ShiftLeftSame(row, i * kBits));
      }
      return Flipped(hn::BitCast(d, words), flip);
    } else {
      return LoadWidened<From, kEdge>(d, from + word * stride, lines);
    }
  }

  // The same for vector `v` of the whole panel at `from`. Where rows must be interleaved, kGroup
  // neighbouring vectors share whole loads and shuffles, if they are read before any store.
  static HWY_INLINE V InPanel(const std::byte* from, int64_t stride, int64_t word, int v,
                              bool flip) {
    const int64_t step = LanesOf(D()) * kLineBytes;
    if constexpr (kGroup > kFromGroup && kLineBytes * kGroup == 4 && Math::kTileVectors == 4) {
      const std::byte* first = from + word * kGroup * stride + v / kGroup * kGroup * step;
      const V r0 = LoadAnywhere(D(), first);
      const V r1 = LoadAnywhere(D(), first + stride);
      if constexpr (kGroup == 2) {
        return Zip<uint16_t>(v % 2 != 0, r0, r1);
      } else {
        const V r2 = LoadAnywhere(D(), first + 2 * stride);
        const V r3 = LoadAnywhere(D(), first + 3 * stride);
        return Flipped(
            Zip<uint16_t>(v % 2 != 0, Zip<uint8_t>(v >= 2, r0, r1), Zip<uint8_t>(v >= 2, r2, r3)),
            flip);
      }
    } else {
      return Across<false>(from + v * step, stride, word, 0, 0, flip);
    }
  }

  // A vector of successive words of one contiguous line, of which `depth` elements exist.
  template <bool kEdge>
  static HWY_INLINE V Along(const std::byte* from, int64_t depth, bool flip) {
    const hn::Repartition<typename Math::BElement, D> elements;
    return Flipped(hn::BitCast(D(), LoadWidened<From, kEdge>(elements, from, depth)), flip);
  }
};

template <class R>
void ConvertAcross(const ConvertArgs& arguments) {
  using Math = typename R::Math;
  const ConvertArgs args = arguments;
  const typename R::D d;
  const int64_t lanes = LanesOf(d);
  const int64_t vector_bytes = lanes * sizeof(typename Math::Sum);
  const int64_t panel_lines = lanes * Math::kTileVectors;
  for (int64_t word = 0; word * R::kGroup < args.depth; ++word) {
    const int64_t whole_lines = (word + 1) * R::kGroup <= args.depth ? args.lines : 0;
    std::byte* to = args.to + word * args.to_stride;
    int64_t line = 0;
    for (; line + panel_lines <= whole_lines; line += panel_lines, to += args.to_panel_stride) {
      LANEWISE_VECTOR_ARRAY(typename R::V, words, Math::kTileVectors);
      LANEWISE_UNROLLED for (int v = 0; v < Math::kTileVectors; ++v) {
        words[v] = InRegister(
            R::InPanel(args.from + line * R::kLineBytes, args.from_stride, word, v, args.flip));
      }
      LANEWISE_UNROLLED for (int v = 0; v < Math::kTileVectors; ++v) {
        StoreWords(d, words[v], to + v * vector_bytes);
      }
    }
    for (int v = 0; line < args.lines; line += lanes, ++v) {
      StoreWords(d,
                 R::template Across<true>(args.from + line * R::kLineBytes, args.from_stride, word,
                                          args.lines - line, args.depth, args.flip),
                 to + v / Math::kTileVectors * args.to_panel_stride +
                     v % Math::kTileVectors * vector_bytes);
    }
  }
}

template <class R>
void ConvertAlong(const ConvertArgs& arguments) {
  const ConvertArgs args = arguments;
  const typename R::D d;
  const int64_t step = LanesOf(d) * R::kGroup;
  constexpr int64_t kElementBytes = sizeof(typename R::Math::BElement);
  for (int64_t line = 0; line < args.lines; ++line) {
    const std::byte* from = args.from + line * args.from_stride;
    std::byte* to = args.to + line * args.to_stride;
    int64_t k = 0;
    HWY_UNROLL(1)
    for (; k + step <= args.depth; k += step) {
      StoreWords(d, R::template Along<false>(from + k * R::kLineBytes, 0, args.flip),
                 to + k * kElementBytes);
    }
    if (k < args.depth) {
      StoreWords(d, R::template Along<true>(from + k * R::kLineBytes, args.depth - k, args.flip),
                 to + k * kElementBytes);
    }
  }
}

// Fills each 16-byte block of a vector from its own address, `stride` after the last.
template <class D>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const std::byte* from, int64_t stride) {
  constexpr int kBlocks = D().MaxBytes() / 16;
  if constexpr (kBlocks <= 1) {
    return LoadAnywhere(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadBlocks(half, from + kBlocks / 2 * stride, stride),
                       LoadBlocks(half, from, stride));
  }
}

// Transposes a vector's worth of rows by 16 bytes of columns. The loads cross the blocks, so the
// shuffles need not.
template <class D>
HWY_INLINE void TransposeTile(D d, const std::byte* from, int64_t from_stride, std::byte* to,
                              int64_t to_stride) {
  constexpr int kSide = 16 / sizeof(hn::TFromD<D>);
  const auto r0 = LoadBlocks(d, from, kSide * from_stride);
  const auto r1 = LoadBlocks(d, from + from_stride, kSide * from_stride);
  if constexpr (kSide == 2) {
    StoreWords(d, hn::InterleaveLower(d, r0, r1), to);
    StoreWords(d, hn::InterleaveUpper(d, r0, r1), to + to_stride);
  } else {
    const auto r2 = LoadBlocks(d, from + 2 * from_stride, kSide * from_stride);
    const auto r3 = LoadBlocks(d, from + 3 * from_stride, kSide * from_stride);
    const auto even_low = hn::InterleaveLower(d, r0, r2);
    const auto odd_low = hn::InterleaveLower(d, r1, r3);
    const auto even_high = hn::InterleaveUpper(d, r0, r2);
    const auto odd_high = hn::InterleaveUpper(d, r1, r3);
    StoreWords(d, hn::InterleaveLower(d, even_low, odd_low), to);
    StoreWords(d, hn::InterleaveUpper(d, even_low, odd_low), to + to_stride);
    StoreWords(d, hn::InterleaveLower(d, even_high, odd_high), to + 2 * to_stride);
    StoreWords(d, hn::InterleaveUpper(d, even_high, odd_high), to + 3 * to_stride);
  }
}

// See Kernels::transpose. Whole vectors go first, then single blocks, then single words.
template <class Word, bool kWholeVectors = !kSizelessVectors>
void Transpose(const std::byte* from, int64_t from_stride, int64_t rows, int64_t columns,
               std::byte* to, int64_t to_stride) {
  constexpr int64_t kBytes = sizeof(Word);
  constexpr int64_t kSide = 16 / kBytes;
  const std::conditional_t<kWholeVectors, hn::ScalableTag<Word>, hn::Full128<Word>> d;
  const int64_t lanes = LanesOf(d);
  const int64_t tiled_rows = columns < kSide ? 0 : rows - rows % lanes;
  for (int64_t i = 0; i < tiled_rows; i += lanes) {
    for (int64_t next = 0; next < columns; next += kSide) {
      const int64_t j = HWY_MIN(next, columns - kSide);  // The last tile overlaps its neighbour.
      TransposeTile(d, from + i * from_stride + j * kBytes, from_stride,
                    to + j * to_stride + i * kBytes, to_stride);
    }
  }
  if (tiled_rows == rows) return;
  if constexpr (kWholeVectors) {
    Transpose<Word, false>(from + tiled_rows * from_stride, from_stride, rows - tiled_rows, columns,
                           to + tiled_rows * kBytes, to_stride);
  } else {
    // There are few rows or few columns, and the inner loop takes the others.
    const auto copy = [&](int64_t i, int64_t j) {
      std::memcpy(to + j * to_stride + i * kBytes, from + i * from_stride + j * kBytes, kBytes);
    };
    if (columns < rows - tiled_rows) {
      for (int64_t j = 0; j < columns; ++j) {
        HWY_UNROLL(4)
        for (int64_t i = tiled_rows; i < rows; ++i) copy(i, j);
      }
    } else {
      for (int64_t i = tiled_rows; i < rows; ++i) {
        HWY_UNROLL(4)
        for (int64_t j = 0; j < columns; ++j) copy(i, j);
      }
    }
  }
}

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
