#include "runtime/driver/staging.h"

#include "runtime/driver/box.h"
#include "runtime/driver/copy.h"
#include "runtime/driver/lookup.h"
#include "runtime/driver/shared_total.h"

namespace lanewise {
namespace {

Box BoxOf(const Schedule& schedule, int number, const Place& place) {
  const Slot& slot = schedule.stage.slots[number];
  Box box;
  const auto wrap = [&](const Side& side, int64_t stride) {
    const Block& block = &side == &schedule.layout.outer ? place.rows : place.chunk;
    for (int i = side.rank() - 1; i >= side.split(); --i) {
      const int64_t size = i == side.split() ? block.extent : side[i].size;
      const int64_t positions = slot.home == Home::kLookup ? side[i].strides[slot.positions] : 0;
      box.Wrap(size, {stride, side[i].strides[number], positions});
      stride *= size;
    }
  };
  const int64_t line_stride = schedule.buffers[number].stride;
  if (slot.extent == Extent::kRows) {
    wrap(schedule.layout.outer, SizeOf(slot.dtype));
  } else if (slot.extent == Extent::kColumns && schedule.across) {
    wrap(schedule.lines(), line_stride);
  } else {
    wrap(schedule.lanes(), SizeOf(slot.dtype));
    if (line_stride != 0) wrap(schedule.lines(), line_stride);
  }
  return box;
}

}  // namespace

void StageIn(const Schedule& schedule, int number, const Place& place, std::byte* buffer) {
  const Slot& slot = schedule.stage.slots[number];
  const Context& context = schedule.context;
  const int64_t offset = OffsetOf(schedule, number, place);
  Box box = BoxOf(schedule, number, place);
  if (slot.home == Home::kIndex) {
    return box.ForEachLine([&](const Offsets& at, const Edge& line) {
      // A line's elements are adjacent in the buffer, unless the tile is one element wide.
      FillIndices(context.target, buffer + at.buffer, line.strides.buffer, line.size,
                  schedule.layout.origin(number) + offset + at.array, line.strides.array);
    });
  }
  const std::byte* array = schedule.layout.At(number, offset);
  if (slot.home == Home::kLookup) {
    const std::byte* positions =
        schedule.layout.At(slot.positions, OffsetOf(schedule, slot.positions, place));
    return Gather(context.binding, context.kernel.lookups[slot.id], box, buffer, array, positions);
  }
  CopyIn(context.target, SizeOf(slot.dtype), box, array, buffer);
}

void StageOut(const Schedule& schedule, int number, const Place& place, const std::byte* buffer) {
  const Slot& slot = schedule.stage.slots[number];
  std::byte* array = schedule.layout.At(number, OffsetOf(schedule, number, place));
  Box box = BoxOf(schedule, number, place);
  if (slot.home == Home::kSharedTotal) {
    return box.ForEachElement([&](const Offsets& at) {
      AddToSharedTotal(array + at.array, *reinterpret_cast<const double*>(buffer + at.buffer),
                       schedule.context.variant.locked);
    });
  }
  CopyOut(schedule.context.target, SizeOf(slot.dtype), box, buffer, array);
}

}  // namespace lanewise
