// Moves a tile between an array that steps cannot use in place and its scratch buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/driver/box.h"
#include "runtime/driver/copy.h"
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

// One worker's traffic for one slot. It remembers what the buffer holds, so as not to fetch that
// twice, and the strides of the last copy, which most tiles share.
class Stager {
 public:
  // Has no constructor, so that a worker pays only for the slots that its stage has.
  void Reset() { shape_ = content_.shape = {}; }

  void In(const Schedule& schedule, int slot, const Place& place, std::byte* buffer);
  void Out(const Schedule& schedule, int slot, const Place& place, const std::byte* buffer);

 private:
  struct Shape {
    int64_t rows;
    int64_t length;

    bool operator==(const Shape&) const = default;
  };

  struct Content {
    Shape shape;
    int64_t offset;
    int64_t positions_offset;

    bool operator==(const Content&) const = default;
  };

  static Shape ShapeOf(const Slot& slot, const Place& place) {
    return {place.rows.count, slot.extent == Extent::kRows ? 1 : place.chunk.count};
  }

  // Sets up the copies for a tile of this shape. False if it has more than two dimensions.
  bool Fit(const Schedule& schedule, int slot, const Place& place);

  Content content_;
  Shape shape_;  // That the copies are for.
  CopyJob in_;
  CopyJob out_;
};

static_assert(std::is_trivially_default_constructible_v<Stager>);

// Writes a tile of a lookup's values at `to`.
void GatherTile(const Schedule& schedule, int slot, const Place& place, const Operand& to);

}  // namespace lanewise
