// Strided two-dimensional copies, vectorised for the layouts that are common.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/array.h"
#include "runtime/driver/box.h"
#include "runtime/dtype.h"
#include "runtime/target.h"

namespace lanewise {

template <class Byte>
struct Matrix {
  Byte* data;
  int64_t row_stride;  // Both in bytes.
  int64_t column_stride;
};

struct CopyJob {
  int64_t element_bytes;  // 1, 2, 4 or 8.
  int64_t rows;
  int64_t columns;
  Matrix<const std::byte> from;
  Matrix<std::byte> to;
};

// Touches no byte but the elements'. Nothing need be aligned. `is_far` says that the array is in no
// cache, and that what follows in it is copied next.
void Copy(const Target& target, const CopyJob& job, bool is_far = false);

// Copies an array of two axes to `to`, in C order.
inline void CopyInOrder(const Target& target, const Array& matrix, std::byte* to) {
  const int64_t size = SizeOf(matrix.dtype);
  const auto* from = static_cast<const std::byte*>(matrix.data);
  Copy(target, {size,
                matrix.shape[0],
                matrix.shape[1],
                {from, matrix.strides[0], matrix.strides[1]},
                {to, matrix.shape[1] * size, size}});
}

// The copies of a box's face, from its array to its buffer and back.
inline CopyJob InwardJob(int64_t element_bytes, const Edge& rows, const Edge& columns,
                         const std::byte* array, std::byte* buffer) {
  return {element_bytes,
          rows.size,
          columns.size,
          {array, rows.strides.array, columns.strides.array},
          {buffer, rows.strides.buffer, columns.strides.buffer}};
}

inline CopyJob OutwardJob(int64_t element_bytes, const Edge& rows, const Edge& columns,
                          const std::byte* buffer, std::byte* array) {
  return {element_bytes,
          rows.size,
          columns.size,
          {buffer, rows.strides.buffer, columns.strides.buffer},
          {array, rows.strides.array, columns.strides.array}};
}

inline void CopyIn(const Target& target, int64_t element_bytes, Box& box, const std::byte* array,
                   std::byte* buffer) {
  box.ForEachFace([&](const Offsets& at, const Edge& rows, const Edge& columns) {
    Copy(target, InwardJob(element_bytes, rows, columns, array + at.array, buffer + at.buffer));
  });
}

inline void CopyOut(const Target& target, int64_t element_bytes, Box& box, const std::byte* buffer,
                    std::byte* array) {
  box.ForEachFace([&](const Offsets& at, const Edge& rows, const Edge& columns) {
    Copy(target, OutwardJob(element_bytes, rows, columns, buffer + at.buffer, array + at.array));
  });
}

// Writes `first` and the positions after it along a line of a buffer of i64 or i32.
void FillIndices(const Target& target, DType dtype, std::byte* to, const Edge& line, int64_t first);

}  // namespace lanewise
