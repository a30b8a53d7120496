// Copies blocks of an operand into words, whatever its type and strides. Internal to the engine.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/gemm/kernels.h"
#include "runtime/gemm/source.h"
#include "runtime/gemm/types.h"

namespace lanewise::gemm {

constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return DivideUp(a, b) * b; }

// A caller's array of `lines` by `depth` elements. A stride that cannot matter gets the value that
// leads to the fastest code.
inline Source Unpacked(DType dtype, int64_t lines, int64_t line_stride, int64_t depth,
                       int64_t depth_stride) {
  const int64_t size = SizeOf(dtype);
  if (lines <= 1) line_stride = size;
  if (depth == 0) line_stride = 0;
  if (depth <= 1) depth_stride = line_stride == size ? 0 : size;
  return {.dtype = dtype, .depth_stride = depth_stride, .line_stride = line_stride};
}

// The vector routines for `source`: those of one direction at most, and none if it has no direction
// with a unit stride.
inline Reader FindReader(const Kernels& kernels, const Source& source) {
  const auto& readers = source.group == 1 ? kernels.plain : kernels.grouped;
  const Reader& reader = readers[static_cast<size_t>(source.dtype)];
  if (source.lines_contiguous()) {
    return {nullptr, nullptr, reader.convert_along, reader.stream_along};
  }
  if (source.lines_adjacent() && kernels.FitsPanels(source.panel_lines)) {
    return {reader.convert_across, reader.stream_across, nullptr, nullptr};
  }
  return {};
}

// Whether the tiles of `variant` read B's whole vectors where they lie.
inline bool ReadsInPlace(const Kernels& kernels, const Source& b, Variant variant) {
  return b.dtype == kernels.b_element && b.group == kernels.group && b.lines_adjacent() &&
         (b.packed() ? b.panel_lines == kernels.panel_columns() : variant == Variant::kSmall);
}

// Whether they can also read the last of `columns` there, without running past the array's end.
inline bool ReadsEdgeInPlace(const Kernels& kernels, const Source& b, int64_t columns) {
  return b.packed() || (columns & (kernels.lanes - 1)) == 0 || kernels.has_masks;
}

// Whether A is words already, with any strides.
inline bool HasWords(const Kernels& kernels, const Source& a, int64_t depth) {
  return !kNeedsAlignedA && !kernels.is_amx() && a.dtype == kernels.a_element &&
         (kernels.group == 1 || (a.lines_contiguous() && (depth & (kernels.group - 1)) == 0));
}

// Whether streaming reads A where it lies.
inline bool HasRowsOfWords(const Kernels& kernels, const Source& a, int64_t depth) {
  return HasWords(kernels, a, depth) && (a.lines_contiguous() || depth == 1);
}

// Whether the tiles do, for `columns` of B. They take a word at a time, so a transposed A will do
// too, if a strip of it stays in the L1 cache or is seldom read.
inline bool ReadsAInPlace(const Kernels& kernels, const Source& a, int64_t depth, int64_t columns) {
  if (!HasWords(kernels, a, depth)) return false;
  if (a.lines_contiguous() || depth <= 8) return true;
  const bool shares_cache_sets = a.depth_stride % 1024 == 0;
  return !shares_cache_sets && (depth <= 128 || columns <= 2 * kernels.panel_columns());
}

// Whether AMX does. It loads whole squares, and those that straddle cache lines take twice as long.
inline bool AmxReadsAInPlace(const Kernels& kernels, const Source& a, Span rows, Span depth,
                             int64_t columns) {
  const bool is_aligned = (reinterpret_cast<intptr_t>(a.data) | a.line_stride) % kCacheLine == 0;
  return a.lines_contiguous() && (rows.count == 1 || rows.count % kAmxSide == 0) &&
         (depth.count & (kAmxSide * kernels.group - 1)) == 0 &&
         (is_aligned || columns <= 8 * kAmxSide);
}

inline constexpr int64_t kMostFewColumns = 12;

// Whether B would leave a quarter of a vector empty, or more.
inline bool HasFewColumns(const Kernels& kernels, int64_t n) {
  return n > 0 && n <= kMostFewColumns && 4 * n <= 3 * kernels.lanes;
}

// Whether B has so few columns that a vector is better filled along K than across them.
inline bool IsNarrow(const Kernels& kernels, int64_t n, int64_t k) {
  const int64_t words_for_each = kernels.has_masks ? n + 1 : 64 / kernels.group;
  return HasFewColumns(kernels, n) && kernels.Words(k) >= n * words_for_each;
}

// The stride of rows of `words` words: whole vectors, and odd cache lines so that rows do not
// compete for the same sets.
inline int64_t PaddedRowBytes(const Kernels& kernels, int64_t words) {
  const int64_t bytes = kernels.Vectors(words) * kernels.lanes * kernels.word_bytes;
  return ((bytes + kCacheLine - 1) & -kCacheLine) | kCacheLine;
}

// The temporary space that the conversions below need.
int64_t StagingBytes(const Kernels& kernels);

// Writes a row of words for each of `rows`, padded with zeros to whole vectors.
void ConvertA(const Kernels& kernels, const Source& a, Span rows, Span depth, std::byte* to,
              int64_t to_stride, std::byte* staging);

// Writes `columns` as panels, padded with zeros to whole vectors. `depth` starts at a whole word,
// and for a packed B `columns` starts at a whole panel.
void ConvertB(const Kernels& kernels, const Source& b, Span columns, Span depth, bool flip,
              std::byte* to, int64_t panel_stride, std::byte* staging);

// The layout in which ConvertB leaves all of a B that has `k` rows.
inline Source Panels(const Kernels& kernels, const std::byte* data, int64_t k) {
  return {.data = data,
          .dtype = kernels.b_element,
          .group = kernels.group,
          .depth_stride = kernels.panel_row_bytes(),
          .line_stride = kernels.word_bytes,
          .panel_lines = kernels.panel_columns(),
          .panel_stride = kernels.Words(k) * kernels.panel_row_bytes()};
}

// Converts elements one at a time and writes them where `to` says that they belong, counting from
// the start of each span. Serves every type and layout that has no vector code.
void ConvertElements(const Source& from, Span lines, Span depth, bool flip, const Source& to);

}  // namespace lanewise::gemm
