#include "runtime/gemm/convert.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "hwy/base.h"
#include "runtime/dtype.h"
#include "runtime/scalar.h"

namespace lanewise::gemm {
namespace {

// Data that must be both converted and transposed goes through a panel this many words deep.
constexpr int64_t kStagingWords = 64;
// So few rows of a transposed A would leave vectors mostly empty.
constexpr int64_t kMostScalarRows = 6;

template <class T>
auto LoadValue(const std::byte* from) {
  if constexpr (std::is_same_v<T, bool>) {
    return *from != std::byte{0};
  } else {
    T value;
    std::memcpy(&value, from, sizeof(value));
    if constexpr (std::is_same_v<T, BF16> || std::is_same_v<T, F16>) {
      return Scalars::Widen(value);
    } else {
      return value;
    }
  }
}

// Elements of equal types, or bytes of either sign, are copied. Any others are widened.
using ConvertRun = void (*)(const std::byte* from, int64_t from_stride, int64_t count,
                            std::byte* to, int64_t to_stride, bool flip);

template <class From, class To>
void Convert(const std::byte* from, int64_t from_stride, int64_t count, std::byte* to,
             int64_t to_stride, bool flip) {
  HWY_UNROLL(1)
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_same_v<From, To>) {
      std::memcpy(to + i * to_stride, from + i * from_stride, sizeof(To));
      if (sizeof(To) == 1 && flip) to[i * to_stride] ^= std::byte{0x80};
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an i8 is a number.
      const auto value = static_cast<To>(LoadValue<From>(from + i * from_stride));
      std::memcpy(to + i * to_stride, &value, sizeof(value));
    }
  }
}

ConvertRun FindConversion(DType from, DType to) {
  return VisitType(from, [&]<class From>(From) -> ConvertRun {
    if (from == to) return Convert<From, From>;
    if (to == DType::kF64) return Convert<From, double>;
    if (to == DType::kF32) return Convert<From, float>;
    if constexpr (std::is_integral_v<From>) {
      if (to == DType::kI64) return Convert<From, int64_t>;
    }
    if constexpr (sizeof(From) == 1) {
      if (to == DType::kI32) return Convert<From, int32_t>;
      if (to == DType::kI16) return Convert<From, int16_t>;
    }
    return Convert<From, From>;
  });
}

std::byte* Mutable(const std::byte* data) { return const_cast<std::byte*>(data); }

// Zeroes bytes [first, last) of each of `rows` rows.
void ZeroColumns(std::byte* to, int64_t stride, int64_t rows, int64_t first, int64_t last) {
  if (first == last) return;
  for (int64_t r = 0; r < rows; ++r) std::memset(to + r * stride + first, 0, last - first);
}

// ConvertB for one panel of contiguous columns.
void TransposePanel(const Kernels& kernels, const Reader& reader, const Source& b, Span columns,
                    Span depth, bool flip, std::byte* to, std::byte* staging) {
  const int64_t row_bytes = kernels.panel_row_bytes();
  const int64_t words = kernels.Words(depth.count);
  if (columns.count % kernels.lanes != 0) std::memset(to, 0, words * row_bytes);

  // Columns a multiple of 1 KiB apart would evict each other from L1 before they were used up.
  if (b.dtype == kernels.b_element && words * kernels.group == depth.count && !flip &&
      b.line_stride % 1024 != 0) {
    kernels.transpose(b.At(depth.first, columns.first), b.line_stride, columns.count, words, to,
                      row_bytes);
    return;
  }
  const int64_t chunk = kStagingWords * kernels.tile_vectors;
  const int64_t stride = PaddedRowBytes(kernels, chunk);
  for (int64_t n = 0; n < columns.count; n += kernels.lanes) {
    const int64_t lines = std::min(kernels.lanes, columns.count - n);
    for (int64_t word = 0; word < words; word += chunk) {
      const int64_t k = word * kernels.group;
      const int64_t count = std::min(chunk * kernels.group, depth.count - k);
      reader.convert_along({b.At(depth.first + k, columns.first + n), b.line_stride, lines, count,
                            staging, stride, 0, flip});
      kernels.transpose(staging, stride, lines, kernels.Words(count),
                        to + word * row_bytes + n * kernels.word_bytes, row_bytes);
    }
  }
}

}  // namespace

int64_t StagingBytes(const Kernels& kernels) {
  return kernels.lanes * PaddedRowBytes(kernels, kStagingWords * kernels.tile_vectors);
}

void ConvertElements(const Source& from, Span lines, Span depth, bool flip, const Source& to) {
  const ConvertRun convert = FindConversion(from.dtype, to.dtype);
  // A run takes every `step`th element of a line, which are evenly spaced on both sides.
  constexpr int64_t kRunDepth = 256;
  const int64_t step = std::max(from.group, to.group);
  for (int64_t start = 0; start < depth.count; start += kRunDepth) {
    const int64_t end = std::min(start + kRunDepth, depth.count);
    for (int64_t line = 0; line < lines.count; ++line) {
      for (int64_t k = start; k < std::min(start + step, end); ++k) {
        convert(from.At(depth.first + k, lines.first + line), step / from.group * from.depth_stride,
                DivideUp(end - k, step), Mutable(to.At(k, line)), step / to.group * to.depth_stride,
                flip);
      }
    }
  }
}

void ConvertA(const Kernels& kernels, const Source& a, Span rows, Span depth, std::byte* to,
              int64_t to_stride, std::byte* staging) {
  const Reader& reader = kernels.plain[static_cast<size_t>(a.dtype)];
  if (a.lines_contiguous() && reader.convert_along != nullptr) {
    reader.convert_along({a.At(depth.first, rows.first), a.line_stride, rows.count, depth.count, to,
                          to_stride, 0, false});
    return;
  }

  const int64_t element_bytes = SizeOf(kernels.a_element);
  const int64_t words = kernels.Words(depth.count);
  ZeroColumns(to, to_stride, rows.count, depth.count * element_bytes,
              kernels.Vectors(words) * kernels.lanes * kernels.word_bytes);
  if (rows.count <= kMostScalarRows || !a.lines_adjacent() || reader.convert_across == nullptr) {
    ConvertElements(a, rows, depth, false,
                    {.data = to,
                     .dtype = kernels.a_element,
                     .depth_stride = element_bytes,
                     .line_stride = to_stride});
    return;
  }
  for (int64_t m = 0; m < rows.count; m += kernels.panel_columns()) {
    const int64_t lines = std::min(kernels.panel_columns(), rows.count - m);
    for (int64_t word = 0; word < words; word += kStagingWords) {
      const int64_t k = word * kernels.group;
      const int64_t count = std::min(kStagingWords * kernels.group, depth.count - k);
      reader.convert_across({a.At(depth.first + k, rows.first + m), a.depth_stride, lines, count,
                             staging, kernels.panel_row_bytes(), 0, false});
      kernels.transpose(staging, kernels.panel_row_bytes(), kernels.Words(count), lines,
                        to + m * to_stride + word * kernels.word_bytes, to_stride);
    }
  }
}

void ConvertB(const Kernels& kernels, const Source& b, Span columns, Span depth, bool flip,
              std::byte* to, int64_t panel_stride, std::byte* staging) {
  const Reader reader = FindReader(kernels, b);
  const int64_t row_bytes = kernels.panel_row_bytes();
  // A caller's rows are read from end to end, and anything else a panel at a time.
  const bool by_rows = reader.convert_across != nullptr && !b.packed();
  const int64_t width = by_rows ? columns.count : kernels.panel_columns();
  for (int64_t n = columns.first; n < columns.end(); n += width, to += panel_stride) {
    const Span part = {n, std::min(width, columns.end() - n)};
    if (reader.convert_across != nullptr) {
      reader.convert_across({b.At(depth.first, n), b.depth_stride, part.count, depth.count, to,
                             row_bytes, panel_stride, flip});
    } else if (reader.convert_along != nullptr) {
      TransposePanel(kernels, reader, b, part, depth, flip, to, staging);
    } else {
      std::memset(to, 0, kernels.Words(depth.count) * row_bytes);
      ConvertElements(b, part, depth, flip, Panels(kernels, to, depth.count));
    }
  }
}

}  // namespace lanewise::gemm
