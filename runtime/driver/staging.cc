#include "runtime/driver/staging.h"

#include "runtime/driver/lookup.h"
#include "runtime/driver/shared_total.h"

namespace lanewise {
namespace {

// Adds the dimensions that a tile has on one side. The last gets `stride` in the buffer.
void WrapSide(const Schedule& schedule, int number, const Place& place, const Side& side,
              int64_t stride, Box& box) {
  const Slot& slot = schedule.stage.slots[number];
  const Block& block = &side == &schedule.layout.outer ? place.rows : place.chunk;
  for (int i = side.rank() - 1; i >= side.split(); --i) {
    const int64_t size = i == side.split() ? block.extent : side[i].size;
    const int64_t positions = slot.home == Home::kLookup ? side[i].strides[slot.positions] : 0;
    box.Wrap(size, {stride, side[i].strides[number], positions});
    stride *= size;
  }
}

Box BoxOf(const Schedule& schedule, int number, const Place& place, int64_t line_stride) {
  const Slot& slot = schedule.stage.slots[number];
  Box box;
  const auto wrap = [&](const Side& side, int64_t stride) {
    WrapSide(schedule, number, place, side, stride, box);
  };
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

Box BoxOf(const Schedule& schedule, int number, const Place& place) {
  return BoxOf(schedule, number, place, schedule.buffers[number].stride);
}

std::byte* CornerOf(const Schedule& schedule, int slot, const Place& place) {
  return schedule.layout.At(slot, OffsetOf(schedule, slot, place));
}

// Fills a lookup's buffer: with its values, with the addresses of its lines, or with both.
void LookUp(const Schedule& schedule, int number, const Place& place, std::byte* memory) {
  const Slot& slot = schedule.stage.slots[number];
  const Buffer& buffer = schedule.buffers[number];
  if (buffer.is_in_table) {
    Box box;
    WrapSide(schedule, number, place, schedule.lines(), sizeof(void*), box);
    return Locate(schedule.context, schedule.context.kernel.lookups[slot.id], box, memory,
                  CornerOf(schedule, number, place), CornerOf(schedule, slot.positions, place));
  }
  std::byte* values = memory + buffer.list_bytes;
  GatherTile(schedule, number, place, {values, buffer.stride, 0, false});
  if (!ListsLines(slot)) return;
  const int64_t lines = schedule.runs_are_lines
                            ? place.chunk.extent
                            : (schedule.across ? place.chunk : place.rows).count;
  auto* list = reinterpret_cast<std::byte**>(memory);
  for (int64_t i = 0; i < lines; ++i) list[i] = values + i * buffer.stride;
}

}  // namespace

void GatherTile(const Schedule& schedule, int number, const Place& place, const Operand& to) {
  const Slot& slot = schedule.stage.slots[number];
  const Context& context = schedule.context;
  Box box = BoxOf(schedule, number, place, to.stride);
  Gather(context, context.kernel.lookups[slot.id], box, to.data, CornerOf(schedule, number, place),
         CornerOf(schedule, slot.positions, place), to.streams);
}

bool Stager::Fit(const Schedule& schedule, int number, const Place& place) {
  const Slot& slot = schedule.stage.slots[number];
  if (shape_ == ShapeOf(slot, place)) return true;
  Box box = BoxOf(schedule, number, place);
  if (box.rank() > 2) return false;
  shape_ = ShapeOf(slot, place);
  box.ForEachFace([&](const Offsets& /*at*/, const Edge& rows, const Edge& columns) {
    in_ = InwardJob(SizeOf(slot.dtype), rows, columns, nullptr, nullptr);
    out_ = OutwardJob(SizeOf(slot.dtype), rows, columns, nullptr, nullptr);
  });
  return true;
}

void Stager::In(const Schedule& schedule, int number, const Place& place, std::byte* buffer) {
  const Slot& slot = schedule.stage.slots[number];
  const Target& target = schedule.context.target;
  const int64_t offset = OffsetOf(schedule, number, place);
  const bool looks_up = slot.home == Home::kLookup;
  const Content content = {ShapeOf(slot, place), offset,
                           looks_up ? OffsetOf(schedule, slot.positions, place) : 0};
  if (content.shape.length == 0 || content == content_) return;
  content_ = content;
  if (looks_up) return LookUp(schedule, number, place, buffer);
  if (slot.home == Home::kIndex) {
    return BoxOf(schedule, number, place).ForEachLine([&](const Offsets& at, const Edge& line) {
      FillIndices(target, slot.dtype, buffer + at.buffer, line,
                  schedule.layout.origin(number) + offset + at.array);
    });
  }
  const std::byte* array = schedule.layout.At(number, offset);
  if (Fit(schedule, number, place)) {
    in_.from.data = array;
    in_.to.data = buffer;
    return Copy(target, in_, schedule.beyond_l3);
  }
  Box box = BoxOf(schedule, number, place);
  CopyIn(target, SizeOf(slot.dtype), box, array, buffer);
}

void Stager::Out(const Schedule& schedule, int number, const Place& place,
                 const std::byte* buffer) {
  const Slot& slot = schedule.stage.slots[number];
  const Context& context = schedule.context;
  if (ShapeOf(slot, place).length == 0) return;
  std::byte* array = CornerOf(schedule, number, place);
  if (slot.home == Home::kSharedTotal) {
    return BoxOf(schedule, number, place).ForEachElement([&](const Offsets& at) {
      AddToSharedTotal(array + at.array, *reinterpret_cast<const double*>(buffer + at.buffer),
                       context.variant.locked);
    });
  }
  if (Fit(schedule, number, place)) {
    out_.from.data = buffer;
    out_.to.data = array;
    return Copy(context.target, out_, schedule.beyond_l3);
  }
  Box box = BoxOf(schedule, number, place);
  CopyOut(context.target, SizeOf(slot.dtype), box, buffer, array);
}

}  // namespace lanewise
