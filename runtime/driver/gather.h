// The vector code of a lookup, for positions of type i64. Nothing need be aligned.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/target.h"

namespace lanewise {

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

void GatherRuns(const Target& target, const GatherJob& job);

// Whether `count` adjacent positions are all in [0, size).
bool AreAllBelow(const Target& target, const std::byte* positions, int64_t count, int64_t size);

}  // namespace lanewise
