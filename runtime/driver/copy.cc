#include "runtime/driver/copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/simd/config.h"
#include "runtime/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/copy.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// `height` lines of `width` adjacent elements, and where their copies go. Strides are in elements.
template <class T>
struct Lines {
  const T* from;
  int64_t from_stride;
  T* to;
  int64_t to_stride;
  int64_t height;
  int64_t width;
};

template <size_t kBytes>
void CopyEach(CopyJob job) {
  if (job.columns < 8 && job.rows > job.columns) {
    std::swap(job.rows, job.columns);
    std::swap(job.from.row_stride, job.from.column_stride);
    std::swap(job.to.row_stride, job.to.column_stride);
  }
  for (int64_t row = 0; row < job.rows; ++row) {
    const std::byte* from = job.from.data + row * job.from.row_stride;
    std::byte* to = job.to.data + row * job.to.row_stride;
    HWY_UNROLL(4)
    for (int64_t i = 0; i < job.columns; ++i) {
      std::memcpy(to + i * job.to.column_stride, from + i * job.from.column_stride, kBytes);
    }
  }
}

// Fills lines of at least one vector with `vector(d, line, i)`. The last vector overlaps the one
// before it.
template <class T, class D, class Vector>
HWY_INLINE void FillLines(D d, const Lines<T> lines, const Vector& vector) {
  const int64_t lanes = hn::Lanes(d);
  for (int64_t line = 0; line < lines.height; ++line) {
    const T* from = lines.from + line * lines.from_stride;
    T* to = lines.to + line * lines.to_stride;
    for (int64_t i = 0; i < lines.width - lanes; i += lanes)
      hn::StoreU(vector(d, from, i), d, to + i);
    hn::StoreU(vector(d, from, lines.width - lanes), d, to + lines.width - lanes);
  }
}

// The same with the widest vectors that fit; false if even two lanes do not.
template <class T, size_t kMostLanes = 64 / sizeof(T), class Vector>
HWY_INLINE bool FillLinesOfAnyWidth(const Lines<T>& lines, const Vector& vector) {
  const hn::CappedTag<T, kMostLanes> d;
  if (lines.width >= static_cast<int64_t>(hn::Lanes(d))) {
    FillLines(d, lines, vector);
    return true;
  }
  if constexpr (kMostLanes > 2) return FillLinesOfAnyWidth<T, kMostLanes / 2>(lines, vector);
  return false;
}

// Copies lines that are read forwards (step 1), backwards (-1) or from one element (0).
template <class T>
bool CopyLines(const Lines<T>& lines, int64_t step) {
  if (step == 1) {
    return FillLinesOfAnyWidth(
        lines, [](auto d, const T* from, int64_t i) HWY_ATTR { return hn::LoadU(d, from + i); });
  }
  if (step == 0) {
    return FillLinesOfAnyWidth(
        lines, [](auto d, const T* from, int64_t /*i*/) HWY_ATTR { return hn::Set(d, *from); });
  }
  const hn::ScalableTag<T> full;
  if (step != -1 || lines.width < static_cast<int64_t>(hn::Lanes(full))) return false;
  FillLines(full, lines, [](auto d, const T* from, int64_t i) HWY_ATTR {
    return hn::Reverse(d, hn::LoadU(d, from - i - (hn::Lanes(d) - 1)));
  });
  return true;
}

// Transposes between `count` adjacent records of 2 to 4 fields and one line for each field.
template <int kFields, bool kSplit, class T>
bool TransposeRecords(const T* from, T* to, int64_t line_stride, int64_t count) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  if (count < lanes) return false;
  for (int64_t next = 0; next < count; next += lanes) {
    const int64_t i = std::min(next, count - lanes);
    hn::Vec<decltype(d)> a, b, c, e;  // NOLINT(readability-isolate-declaration)
    if constexpr (kSplit) {
      if constexpr (kFields == 2) hn::LoadInterleaved2(d, from + 2 * i, a, b);
      if constexpr (kFields == 3) hn::LoadInterleaved3(d, from + 3 * i, a, b, c);
      if constexpr (kFields == 4) hn::LoadInterleaved4(d, from + 4 * i, a, b, c, e);
      hn::StoreU(a, d, to + i);
      hn::StoreU(b, d, to + line_stride + i);
      if constexpr (kFields > 2) hn::StoreU(c, d, to + 2 * line_stride + i);
      if constexpr (kFields > 3) hn::StoreU(e, d, to + 3 * line_stride + i);
    } else {
      a = hn::LoadU(d, from + i);
      b = hn::LoadU(d, from + line_stride + i);
      if constexpr (kFields > 2) c = hn::LoadU(d, from + 2 * line_stride + i);
      if constexpr (kFields > 3) e = hn::LoadU(d, from + 3 * line_stride + i);
      if constexpr (kFields == 2) hn::StoreInterleaved2(a, b, d, to + 2 * i);
      if constexpr (kFields == 3) hn::StoreInterleaved3(a, b, c, d, to + 3 * i);
      if constexpr (kFields == 4) hn::StoreInterleaved4(a, b, c, e, d, to + 4 * i);
    }
  }
  return true;
}

template <bool kSplit, class T>
bool TransposeRecords(int64_t fields, const T* from, T* to, int64_t line_stride, int64_t count) {
  if (fields == 2) return TransposeRecords<2, kSplit>(from, to, line_stride, count);
  if (fields == 3) return TransposeRecords<3, kSplit>(from, to, line_stride, count);
  return fields == 4 && TransposeRecords<4, kSplit>(from, to, line_stride, count);
}

template <class D, class T>
HWY_INLINE void Transpose4x4(D d, const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  const auto a = hn::LoadU(d, from);
  const auto b = hn::LoadU(d, from + from_stride);
  const auto c = hn::LoadU(d, from + 2 * from_stride);
  const auto e = hn::LoadU(d, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveWholeLower(d, a, c);
  const auto ac_high = hn::InterleaveWholeUpper(d, a, c);
  const auto be_low = hn::InterleaveWholeLower(d, b, e);
  const auto be_high = hn::InterleaveWholeUpper(d, b, e);
  hn::StoreU(hn::InterleaveWholeLower(d, ac_low, be_low), d, to);
  hn::StoreU(hn::InterleaveWholeUpper(d, ac_low, be_low), d, to + to_stride);
  hn::StoreU(hn::InterleaveWholeLower(d, ac_high, be_high), d, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveWholeUpper(d, ac_high, be_high), d, to + 3 * to_stride);
}

// Element i of line j becomes element j of line i.
template <class T>
bool Transpose(const Lines<T> lines) {
  const auto [from, from_stride, to, to_stride, height, width] = lines;
  if (from_stride == width && TransposeRecords<true>(width, from, to, to_stride, height))
    return true;
  if (to_stride == height && TransposeRecords<false>(height, from, to, from_stride, width))
    return true;

  const hn::CappedTag<T, 4> d;
  if constexpr (hn::MaxLanes(d) == 4) {
    if (hn::Lanes(d) < 4 || height < 4 || width < 4) return false;
    // Finish with each cache line of the sparser side before moving on. Last blocks overlap.
    const bool by_source = std::abs(from_stride) > std::abs(to_stride);
    const int64_t outer = by_source ? height : width;
    const int64_t inner = by_source ? width : height;
    const int64_t from_outer = by_source ? from_stride : 1;
    const int64_t from_inner = by_source ? 1 : from_stride;
    const int64_t to_outer = by_source ? 1 : to_stride;
    const int64_t to_inner = by_source ? to_stride : 1;
    for (int64_t next_j = 0; next_j < outer; next_j += 4) {
      const int64_t j = std::min(next_j, outer - 4);
      for (int64_t next_i = 0; next_i < inner; next_i += 4) {
        const int64_t i = std::min(next_i, inner - 4);
        Transpose4x4(d, from + j * from_outer + i * from_inner, from_stride,
                     to + j * to_outer + i * to_inner, to_stride);
      }
    }
    return true;
  }
  return false;
}

template <class T>
bool CopyVectors(const CopyJob& job) {
  constexpr int64_t kSize = sizeof(T);
  const auto& [from, from_row, from_column] = job.from;
  const auto& [to, to_row, to_column] = job.to;
  const int64_t address_bits = reinterpret_cast<intptr_t>(from) | reinterpret_cast<intptr_t>(to) |
                               from_row | from_column | to_row | to_column;
  if (address_bits % kSize != 0) return false;
  const T* source = reinterpret_cast<const T*>(from);
  T* destination = reinterpret_cast<T*>(to);

  if (to_column == -kSize && from_column == kSize) {
    const int64_t last = job.columns - 1;
    return CopyLines<T>({source + last, from_row / kSize, destination - last, to_row / kSize,
                         job.rows, job.columns},
                        -1);
  }
  if (to_column == kSize && std::abs(from_column) <= kSize) {
    return CopyLines<T>(
        {source, from_row / kSize, destination, to_row / kSize, job.rows, job.columns},
        from_column / kSize);
  }
  if (to_column == kSize && from_row == kSize) {
    return Transpose<T>(
        {source, from_column / kSize, destination, to_row / kSize, job.columns, job.rows});
  }
  return from_column == kSize && to_row == kSize &&
         Transpose<T>(
             {source, from_row / kSize, destination, to_column / kSize, job.rows, job.columns});
}

template <class T>
void CopyAs(const CopyJob& job) {
  if (!CopyVectors<T>(job)) CopyEach<sizeof(T)>(job);
}

void CopyForTarget(const CopyJob& job) {
  if (job.element_bytes == 1) return CopyAs<uint8_t>(job);
  if (job.element_bytes == 2) return CopyAs<uint16_t>(job);
  if (job.element_bytes == 4) return CopyAs<uint32_t>(job);
  return CopyAs<uint64_t>(job);
}

void FillIndicesForTarget(int64_t* to, int64_t stride, int64_t count, int64_t first, int64_t step) {
  const hn::ScalableTag<int64_t> d;
  const int64_t lanes = hn::Lanes(d);
  int64_t i = 0;
  if (stride == 1) {
    auto indices = hn::MulAdd(hn::Iota(d, 0), hn::Set(d, step), hn::Set(d, first));
    for (; i + lanes <= count; i += lanes) {
      hn::StoreU(indices, d, to + i);
      indices = hn::Add(indices, hn::Set(d, step * lanes));
    }
  }
  for (; i < count; ++i) to[i * stride] = first + i * step;
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(CopyForTarget);
HWY_EXPORT(FillIndicesForTarget);

void Copy(const Target& target, const CopyJob& job) {
  HWY_DISPATCH_TABLE(CopyForTarget)[target.index](job);
}

void FillIndices(const Target& target, std::byte* to, int64_t stride, int64_t count, int64_t first,
                 int64_t step) {
  HWY_DISPATCH_TABLE(FillIndicesForTarget)
  [target.index](reinterpret_cast<int64_t*>(to), stride / SizeOf(DType::kI64), count, first, step);
}

}  // namespace lanewise
#endif
