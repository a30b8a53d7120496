// Where the elements of an operand are, be it a caller's array or a packed copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/dtype.h"

namespace lanewise::gemm {

// A and B are both seen as "lines" that run along K: the rows of A, the columns of B.
struct Source {
  const std::byte* data = nullptr;
  DType dtype = DType::kF32;
  int group = 1;             // This many successive elements of a line are adjacent.
  int64_t depth_stride = 0;  // Bytes from one group of a line to its next.
  int64_t line_stride = 0;   // Bytes from one line to the next in its panel.
  int64_t panel_lines = 0;   // Lines in a panel; 0 in a caller's array, which has no panels.
  int64_t panel_stride = 0;

  bool packed() const { return panel_lines != 0; }
  bool lines_adjacent() const { return line_stride == group * SizeOf(dtype); }
  bool lines_contiguous() const { return !packed() && depth_stride == SizeOf(dtype); }

  const std::byte* At(int64_t k, int64_t line) const {
    if (!packed()) return data + k * depth_stride + line * line_stride;
    // Panels and groups have sizes that are powers of two.
    return data + (line >> __builtin_ctzll(panel_lines)) * panel_stride +
           (line & (panel_lines - 1)) * line_stride + (k >> __builtin_ctz(group)) * depth_stride +
           (k & (group - 1)) * SizeOf(dtype);
  }
};

// A range of indices.
struct Span {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

}  // namespace lanewise::gemm
