// The part of a Schedule that finds each slot's memory: the array itself, or a worker's buffer.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "runtime/driver/exact_sum.h"
#include "runtime/driver/schedule.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace {

constexpr int64_t kMostKeptBytes = 4 << 20;       // For each worker.
constexpr int64_t kShortestSafeGap = 192;         // Bytes; see TrailsAnOutput.
constexpr int64_t kUpdateAhead = 1024;            // Bytes.
constexpr int64_t kLonePassAhead = 2048;          // Bytes.
constexpr int64_t kScannedAhead = 8192;           // Bytes. To last through a scan for positions.
constexpr int64_t kShortestFollowedLine = 1024;   // Bytes. By the hardware's prefetchers.
constexpr int64_t kShortLinesAhead = 4096;        // Bytes.
constexpr int64_t kSweptLineAhead = 1024;         // Bytes, in each line of a sweep.
constexpr int64_t kFarthestPrefetch = 256 << 10;  // Bytes. More would not stay in L2.

int64_t Aligned(int64_t bytes) { return static_cast<int64_t>(Scratch::Aligned(bytes)); }

// Lines whose stride is a large power of two would fight over the same cache sets.
int64_t LineStride(int64_t bytes) { return Aligned(bytes) + (Aligned(bytes) % 512 == 0 ? 64 : 0); }

Buffer InScratch(int64_t stride, int64_t bytes) {
  return {0, stride, bytes, 0, false, 0, 0, false};
}

}  // namespace

// A CPU matches a load with earlier stores by the low bits of their addresses. If an output runs
// just ahead of an input in those bits, each vector waits for the one before it, at a third of the
// speed. Neighbouring allocations of a round size do that, and staging the input prevents it.
bool Schedule::TrailsAnOutput(int slot) const {
  const Slot& input = stage.slots[slot];
  if (!depends_on_addresses() || input.home != Home::kArray || input.extent != Extent::kElements ||
      !input.read) {
    return false;
  }
  for (int i = 0; i < stage.arrays; ++i) {
    const Slot& output = stage.slots[i];
    if (!output.written || output.extent != Extent::kElements ||
        SizeOf(output.dtype) != SizeOf(input.dtype)) {
      continue;
    }
    // Beyond the cache, an update in place loses more by a copy than by waiting.
    if (beyond_l3 && output.read) continue;
    // Stores that bypass the cache are matched on fewer bits.
    const intptr_t period = beyond_l3 ? 4 << 10 : 64 << 10;
    const intptr_t gap = (layout.origin(i) - layout.origin(slot)) & (period - 1);
    if (gap > 0 && gap < kShortestSafeGap) return true;
  }
  return false;
}

// Whether it is aligned memory, and one stride takes it through each side of a tile.
bool Schedule::IsEven(int slot) const {
  return IsMemory(stage.slots[slot]) && layout.is_aligned(slot) &&
         layout.outer.IsEvenlySpaced(slot) && (runs_are_lines || layout.inner.IsEvenlySpaced(slot));
}

uint8_t Schedule::RepeatedGroups() const {
  if (!across) return 0;
  uint8_t groups = 0;
  uint8_t varying = 0;
  for (int i = 0; i < stage.arrays; ++i) {
    (MayRepeat(i) && IsEven(i) ? groups : varying) |= stage.slots[i].group;
  }
  return groups & ~varying;
}

bool Schedule::IsDirect(int slot) const {
  const Slot& array = stage.slots[slot];
  if (array.home == Home::kFactor || IsOnlyPositions(array) || (array.group & repeated) != 0)
    return true;
  if (!IsEven(slot) || TrailsAnOutput(slot)) return false;
  if (across && array.extent == Extent::kColumns) return true;
  const Side& side = array.extent == Extent::kRows ? layout.outer : lanes();
  return side.capacity() <= 1 || side.last().strides[slot] == SizeOf(array.dtype);
}

// Whether each line of a lookup is a run of adjacent elements in its table.
bool Schedule::LiesInTable(int slot) const {
  const Slot& lookup = stage.slots[slot];
  const Dimension& lane = lanes().last();
  return !runs_are_lines && layout.is_aligned(slot) && lane.strides[slot] == SizeOf(lookup.dtype) &&
         lane.strides[lookup.positions] == 0 && lanes().IsEvenlySpaced(slot) &&
         lanes().IsEvenlySpaced(lookup.positions);
}

bool Schedule::IsOverwritten(int slot) const {
  return lanewise::IsOverwritten(stage, slot, [&](int i) { return layout.origin(i); });
}

// Which passes use the distance, and how, is up to generators/tuning.py.
int64_t Schedule::PrefetchDistance(const Slot& slot, int64_t line_stride) const {
  const bool only_scans =
      stage.counts && std::ranges::count(stage.steps, true, &Step::is_pass) == 1;
  if (only_scans) return beyond_l2_ ? kScannedAhead : 0;
  if (revisits_) {
    const int64_t next_tile = line_stride * lines().capacity();
    return beyond_l2_ && std::abs(next_tile) <= kFarthestPrefetch ? next_tile : 0;
  }
  if (beyond_l3) return SizeOf(slot.dtype) < 4 ? kLonePassAhead : 0;
  // What is updated may be in another core's cache. From L3 alone, the hardware fetches it faster.
  return slot.read && slot.written && (!beyond_l2_ || workers > 1) ? kUpdateAhead : 0;
}

int64_t Schedule::PrefetchDistanceAcross(const Slot& slot, int64_t line_stride) const {
  if (!beyond_l2_) return 0;
  const int64_t run_bytes = layout.outer.capacity() * SizeOf(slot.dtype);
  const bool stays_in_l2 = row_length_ <= kFarthestPrefetch / run_bytes;
  if (revisits_ && stays_in_l2) return run_bytes;  // The next tile.
  if (run_bytes > 2 * kSweptLineAhead) return kSweptLineAhead;
  return line_stride * std::max<int64_t>(sweep, kShortLinesAhead / run_bytes);
}

Buffer Schedule::DirectBuffer(int number) const {
  const Slot& slot = stage.slots[number];
  const Dimension& line = runs_are_lines ? layout.inner[layout.inner.split()] : lines().last();
  Buffer buffer = {Buffer::kDirect, line.strides[number], 0, 0, false, 0, 0, false};
  if (slot.extent != Extent::kElements) return buffer;

  // A short line's tail would mix the two kinds of store in one cache line, which is slow. Walking
  // across, vectors start wherever their lines do.
  const int64_t line_bytes = lanes().last().size * SizeOf(slot.dtype);
  buffer.streams = beyond_l3 && slot.written && !IsOverwritten(number) &&
                   (line_bytes % 64 == 0 || line_bytes >= 2048) &&
                   (!across || buffer.stride % 16 == 0);
  buffer.ahead =
      across ? PrefetchDistanceAcross(slot, buffer.stride) : PrefetchDistance(slot, buffer.stride);
  const int64_t run_bytes = runs_are_lines ? line_bytes : lanes().capacity() * SizeOf(slot.dtype);
  // A line within one vector is a masked access, which fetches ahead itself.
  const bool is_lost = run_bytes > context.target.vector_bytes && run_bytes < kShortestFollowedLine;
  if (beyond_l3 && !across && !buffer.streams && is_lost) {
    buffer.lead = buffer.stride * CeilDiv(kShortLinesAhead, run_bytes);
  }
  return buffer;
}

void Schedule::PlaceBuffers() {
  streams = in_place = false;
  repeated = RepeatedGroups();
  const int64_t chunks = layout.inner.blocks();
  const int slots = static_cast<int>(stage.slots.size());
  const int64_t runs = runs_are_lines ? layout.inner.capacity() / layout.inner.last().size : 1;
  int64_t kept_bytes = 0;
  for (int i = 0; i < slots; ++i) {
    const Slot& slot = stage.slots[i];
    const int64_t size = slot.home == Home::kExactSum ? sizeof(ExactSum) : SizeOf(slot.dtype);
    Buffer& buffer = buffers[i];
    in_place |= IsOverwritten(i);
    if (i < stage.arrays && IsDirect(i)) {
      buffer = DirectBuffer(i);
      streams |= buffer.streams;
    } else if (slot.extent == Extent::kRows) {
      const int64_t bytes = Aligned((runs_are_lines ? runs : layout.outer.capacity()) * size);
      buffer = InScratch(bytes, bytes);
    } else if (runs_are_lines) {
      const int64_t stride = layout.inner.last().size * size;
      buffer = InScratch(stride, Aligned(runs * stride));
    } else if (across && slot.extent == Extent::kColumns) {
      buffer = InScratch(size, Aligned(lines().capacity() * size));
    } else if (i < stage.arrays && !slot.written && lines().IsConstant(i) &&
               (slot.home != Home::kLookup || lines().IsConstant(slot.positions))) {
      buffer = InScratch(0, Aligned(lanes().capacity() * size));
    } else {
      const int64_t stride = LineStride(lanes().capacity() * size);
      buffer = InScratch(stride, stride * lines().capacity());
    }
    if (ListsLines(slot)) {
      buffer.list_bytes = Aligned((runs_are_lines ? runs : lines().capacity()) * sizeof(void*));
      buffer.is_in_table = LiesInTable(i);
      buffer.bytes = buffer.list_bytes + (buffer.is_in_table ? 0 : buffer.bytes);
    }
    if (slot.home == Home::kKept) kept_bytes += buffer.bytes;
  }
  keeps_whole_rows = chunks == 1 || kept_bytes <= kMostKeptBytes / chunks;

  // The tree's levels and a spare one, or a level for each group.
  const int64_t levels = chunks == 1 ? 1
                                     : std::max<int64_t>(std::bit_width<uint64_t>(chunks) + 2,
                                                         CeilDiv(chunks, group_chunks));
  worker_bytes = 0;
  for (int i = 0; i < slots; ++i) {
    if (buffers[i].offset == Buffer::kDirect) continue;
    const Home home = stage.slots[i].home;
    const int64_t copies = home == Home::kFold || home == Home::kExactSum ? levels
                           : home == Home::kKept && keeps_whole_rows      ? chunks
                                                                          : 1;
    buffers[i].offset = worker_bytes;
    worker_bytes += buffers[i].bytes * copies;
  }
}

bool Schedule::SkipsCopy() const {
  if (!stage.last_copy || runs_are_lines) return false;
  const bool is_unstaged = buffers[stage.last_copy->to].offset == Buffer::kDirect;
  return !stage.reduces || (is_unstaged && layout.inner.blocks() == 1);
}

bool Schedule::RunsDirectly() const {
  for (int i = 0; i < std::ssize(stage.slots); ++i) {
    const bool is_staged = i < stage.arrays && buffers[i].offset != Buffer::kDirect;
    if (is_staged || buffers[i].lead != 0 || stage.slots[i].home == Home::kExactSum) return false;
  }
  return layout.inner.blocks() == 1 && !runs_are_lines;
}

}  // namespace lanewise
