// Where in memory an array's elements lie.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "runtime/array.h"
#include "runtime/dtype.h"

namespace lanewise {

// No count of elements or bytes may pass this, so that sums of a few of them cannot overflow.
inline constexpr int64_t kMaxCount = int64_t{1} << 60;

// Multiplies `count` by `factor`; false if that passes kMaxCount.
inline bool Scale(int64_t& count, int64_t factor) {
  return !__builtin_mul_overflow(count, factor, &count) && count <= kMaxCount &&
         count >= -kMaxCount;
}

struct Footprint {
  intptr_t begin;  // The lowest byte, and one past the highest. Both are 0 in an empty array.
  intptr_t end;
  bool is_dense;  // In C order, with no gaps.
  bool is_valid;  // No size is negative, and no count passes kMaxCount. If not, the rest is unset.

  bool empty() const { return begin == end; }
  bool Meets(const Footprint& other) const { return begin < other.end && other.begin < end; }
};

[[gnu::noinline]] inline Footprint StridedFootprintOf(const Array& array) {
  const int64_t element = SizeOf(array.dtype);
  int64_t count = 1;
  int64_t below = 0;
  int64_t span = 0;
  bool is_dense = true;
  bool is_empty = false;
  for (int i = array.rank - 1; i >= 0; --i) {
    const int64_t size = array.shape[i];
    if (size < 0) return {};
    is_empty |= size == 0;
    if (size <= 1) continue;
    int64_t reach = array.strides[i];
    is_dense &= reach == span + element;
    if (!Scale(count, size) || !Scale(reach, size - 1)) return {};
    span += std::abs(reach);
    if (span > kMaxCount) return {};
    below += reach < 0 ? reach : 0;
  }
  if (is_empty) return {0, 0, is_dense, true};
  const intptr_t begin = reinterpret_cast<intptr_t>(array.data) + below;
  return {begin, begin + span + element, is_dense, true};
}

// Most arrays are dense, which takes a third of the instructions to find.
[[gnu::always_inline]] inline Footprint FootprintOf(const Array& array) {
  int64_t bytes = SizeOf(array.dtype);
  for (int i = array.rank - 1; i >= 0; --i) {
    const int64_t size = array.shape[i];
    if (size <= 0 || array.strides[i] != bytes || __builtin_mul_overflow(bytes, size, &bytes)) {
      return StridedFootprintOf(array);
    }
  }
  if (bytes > kMaxCount) return StridedFootprintOf(array);
  const auto begin = reinterpret_cast<intptr_t>(array.data);
  return {begin, begin + bytes, true, true};
}

}  // namespace lanewise
