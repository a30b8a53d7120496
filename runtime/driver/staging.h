// Moves a tile between an array that steps cannot use in place and its scratch buffer.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/driver/schedule.h"
#include "runtime/driver/side.h"

namespace lanewise {

// Which tile: a block of each side. `chunk` is not read for a slot that has a value for each row.
struct Place {
  Block rows;
  Block chunk;
};

// From the slot's origin to the tile's first element.
inline int64_t OffsetOf(const Schedule& schedule, int slot, const Place& place) {
  const int64_t offset = schedule.layout.outer.Offset(place.rows, slot);
  if (schedule.stage.slots[slot].extent == Extent::kRows) return offset;
  return offset + schedule.layout.inner.Offset(place.chunk, slot);
}

void StageIn(const Schedule& schedule, int slot, const Place& place, std::byte* buffer);
void StageOut(const Schedule& schedule, int slot, const Place& place, const std::byte* buffer);

}  // namespace lanewise
