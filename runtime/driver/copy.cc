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
#include "runtime/driver/lines-inl.h"
#include "runtime/driver/records-inl.h"
#include "runtime/driver/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

template <class T, bool kIsFar>
void CopyEach(CopyJob job) {
  if (job.columns < 8 && job.rows > job.columns) {
    std::swap(job.rows, job.columns);
    std::swap(job.from.row_stride, job.from.column_stride);
    std::swap(job.to.row_stride, job.to.column_stride);
  }
  for (int64_t row = 0; row < job.rows; ++row) {
    const std::byte* from = job.from.data + row * job.from.row_stride;
    std::byte* to = job.to.data + row * job.to.row_stride;
    const auto element = [&](int64_t i) HWY_ATTR { return from + i * job.from.column_stride; };
    const int64_t collected =
        job.to.column_stride == sizeof(T) ? Collect<T, kIsFar>(to, job.columns, element) : 0;
    HWY_UNROLL(4)
    for (int64_t i = collected; i < job.columns; ++i) {
      if (kIsFar && (i - collected) % 4 == 0) FetchAhead(to + i * job.to.column_stride);
      std::memcpy(to + i * job.to.column_stride, element(i), sizeof(T));
    }
  }
}

template <class T>
bool CopyVectors(const CopyJob& job, bool is_far) {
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
    const Lines<T> lines = {source,         from_row / kSize, destination,
                            to_row / kSize, job.rows,         job.columns};
    return (from_column == kSize && CopyRecords(lines)) || CopyLines(lines, from_column / kSize);
  }
  if (to_column == kSize && from_row == kSize) {
    return Transpose<T>(
        {source, from_column / kSize, destination, to_row / kSize, job.columns, job.rows, is_far});
  }
  if (from_column == kSize && to_row == kSize) {
    return Transpose<T>(
        {source, from_row / kSize, destination, to_column / kSize, job.rows, job.columns, is_far});
  }
  // A row with a small step is many lines of one element.
  bool copied = true;
  for (int64_t row = 0; copied && row < job.rows; ++row) {
    copied =
        CopyRecords<T>({source + row * (from_row / kSize), from_column / kSize,
                        destination + row * (to_row / kSize), to_column / kSize, job.columns, 1});
  }
  return copied;
}

template <class T>
void CopyAs(const CopyJob& job, bool is_far) {
  if (CopyVectors<T>(job, is_far)) return;
  is_far ? CopyEach<T, true>(job) : CopyEach<T, false>(job);
}

void CopyForTarget(const CopyJob& job, bool is_far) {
  if (job.element_bytes == 1) return CopyAs<uint8_t>(job, is_far);
  if (job.element_bytes == 2) return CopyAs<uint16_t>(job, is_far);
  if (job.element_bytes == 4) return CopyAs<uint32_t>(job, is_far);
  return CopyAs<uint64_t>(job, is_far);
}

template <class T>
void FillIndicesAs(std::byte* buffer, const Edge line, int64_t first) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const int64_t step = line.strides.array;
  const int64_t stride = line.strides.buffer / static_cast<int64_t>(sizeof(T));
  T* to = reinterpret_cast<T*>(buffer);
  int64_t i = 0;
  // A line's elements are adjacent in the buffer, unless the tile is one element wide.
  if (stride == 1) {
    const auto all = [&](int64_t value) HWY_ATTR { return hn::Set(d, static_cast<T>(value)); };
    auto indices = hn::MulAdd(hn::Iota(d, 0), all(step), all(first));
    for (; i + lanes <= line.size; i += lanes) {
      hn::StoreU(indices, d, to + i);
      indices = hn::Add(indices, all(step * lanes));
    }
  }
  for (; i < line.size; ++i) to[i * stride] = static_cast<T>(first + i * step);
}

void FillIndicesForTarget(DType dtype, std::byte* to, const Edge& line, int64_t first) {
  if (dtype == DType::kI32) return FillIndicesAs<int32_t>(to, line, first);
  return FillIndicesAs<int64_t>(to, line, first);
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(CopyForTarget);
HWY_EXPORT(FillIndicesForTarget);

void Copy(const Target& target, const CopyJob& job, bool is_far) {
  HWY_DISPATCH_TABLE(CopyForTarget)[target.index](job, is_far);
}

void FillIndices(const Target& target, DType dtype, std::byte* to, const Edge& line,
                 int64_t first) {
  HWY_DISPATCH_TABLE(FillIndicesForTarget)[target.index](dtype, to, line, first);
}

}  // namespace lanewise
#endif
