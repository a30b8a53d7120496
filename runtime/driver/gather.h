// The vector code of a lookup. Nothing need be aligned.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "runtime/dtype.h"
#include "runtime/target.h"

namespace lanewise {

// Reads one position from any address.
template <class T>
struct Reader {
  static constexpr int64_t kBytes = sizeof(T);

  int64_t operator()(const std::byte* address) const {
    T position;
    std::memcpy(&position, address, sizeof(T));
    return position;
  }
};

template <class Visit>
void WithReader(DType dtype, const Visit& visit) {
  VisitType(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) visit(Reader<T>());
  });
}

// For each i below `count`, copies `bytes` from `table + i * table_step + position * stride` to
// `to + i * to_step`, where the position is at `positions + i * positions_step`.
struct GatherJob {
  std::byte* to;
  int64_t to_step;
  const std::byte* table;
  int64_t table_step;
  int64_t stride;
  const std::byte* positions;
  int64_t positions_step;
  int64_t count;
  int64_t bytes;
  bool streams;  // As in Operand.
};

// For positions of type i64.
void GatherRuns(const Target& target, const GatherJob& job);

// For positions of any type, where each gives one element and those are adjacent.
void GatherElements(const Target& target, DType position_type, const GatherJob& job);

// Whether `count` adjacent positions are all in [0, size).
bool AreAllBelow(const Target& target, DType dtype, const std::byte* positions, int64_t count,
                 int64_t size);

}  // namespace lanewise
