// How one call runs a stage: the walk, the tiles, the threads and the scratch memory.
//
// A row is reduced in chunks, whose results are combined in a fixed binary tree. The walk and the
// chunks depend only on the row's own length and strides whenever it is contiguous, so its bits do
// not change with the number of rows or threads, nor with alignment.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/driver/context.h"
#include "runtime/driver/layout.h"
#include "runtime/program.h"
#include "runtime/status.h"

namespace lanewise {

// These decide the order of summation, with Schedule::CutChunks.
inline constexpr int64_t kChunk = 8192;                // Elements in a chunk, walking along.
inline constexpr int64_t kChunkAcross = 256;           // And walking across.
inline constexpr int64_t kShortestDirectChunk = 1024;  // Shorter runs of a row share a chunk.
inline constexpr int64_t kShortestDirectRun = 16;      // And these are staged together.
inline constexpr int64_t kMostNarrowColumns = 128;     // So few are walked across in longer sweeps.
inline constexpr int kNarrowSweepLines = 32;
// Such rows are always walked across. That costs a transposition, but wastes and joins no lanes.
inline bool IsShortRow(const Stage& stage, const Target& target, int64_t length) {
  // Each transposed element serves many rows.
  if (stage.is_pairwise) return stage.walks_across && length < 48;
  // Joining 16 lanes of an extreme, which keeps NaN, takes longer than the transposition.
  const bool joins_slowly = stage.counts || (stage.needs_elements && target.vector_bytes >= 64);
  const bool is_cheap_along = !stage.reduces || (stage.cost <= 6 && !joins_slowly);
  return stage.walks_across && length < (is_cheap_along ? 8 : 16);
}
static_assert((kChunk << 17) <= INT32_MAX, "Reducer::kSmallSum would overflow");

// Whether steps could use the slot in place, given the right strides.
inline bool IsMemory(const Slot& slot) {
  return slot.home == Home::kArray || slot.home == Home::kSums;
}

// A lookup reads its positions where they are.
inline bool IsOnlyPositions(const Slot& slot) {
  return slot.home == Home::kArray && !slot.read && !slot.written;
}

// Whether steps find the slot's lines through a list of addresses, which starts its buffer.
inline bool ListsLines(const Slot& slot) {
  return slot.home == Home::kLookup && slot.extent == Extent::kElements;
}

// Whether the slot is an output that the stage also reads, under this or another name.
template <class Origin>
bool IsOverwritten(const Stage& stage, int slot, const Origin& origin) {
  if (!stage.slots[slot].written) return false;
  for (int i = 0; i < stage.arrays; ++i) {
    if (stage.slots[i].read && origin(i) == origin(slot)) return true;
  }
  return false;
}

// A slot's place in a worker's scratch memory.
struct Buffer {
  static constexpr int64_t kDirect = -1;  // Steps use the array where it is.

  int64_t offset;
  int64_t stride;  // Between lines, direct or not. Of a fold's slot, between its levels.
  int64_t bytes;   // Of one tile.
  int64_t ahead;   // As in Operand.
  bool streams;
  int64_t lead;        // If not 0, how many bytes ahead a Lead for the array is.
  int64_t list_bytes;  // Of ListsLines.
  bool is_in_table;    // The lines stay there, so the list is all that the buffer holds.
};

class Schedule {
 public:
  Schedule(const Context& context, const Stage& stage)
      : context(context),
        stage(stage),
        layout(context, stage),
        columns_(layout.outer.last().size) {}
  Schedule(const Context& context, const Stage& stage, const Window& window)
      : context(context), stage(stage), layout(stage, window), columns_(window.rows.size) {}

  // Fills in the fields below, or refuses a stage that is too large. It must have rows.
  Status Decide();
  // Or takes them from the schedule of a window that is at least as large.
  void Follow(const Schedule& model);

  int64_t scratch_bytes() const { return worker_bytes * (workers + (shares_rows ? 1 : 0)); }
  // Whether the choices rest on more of the arrays' addresses than their alignment and aliasing.
  bool depends_on_addresses() const {
    return !across && beyond_l2_ && context.target.vector_bytes == 64 &&
           CpuCapabilities().false_dependences;
  }
  const Side& lanes() const { return across ? layout.outer : layout.inner; }
  const Side& lines() const { return across ? layout.inner : layout.outer; }

  const Context& context;
  const Stage& stage;
  Layout layout;

  bool beyond_l3;
  bool across;
  bool runs_are_lines;      // A chunk is several runs of one row, which a pass takes for rows.
  int sweep = kSweepLines;  // As in Tile.
  uint8_t repeated;         // Likewise.
  bool streams;             // Some output does.
  bool in_place;            // As in Tile.
  bool skips_copy;  // What the stage's last copy would read is made in its destination instead.
  bool is_direct;   // Tiles need no more than RunDirectSteps.
  int workers;
  bool shares_rows;       // There are too few tiles, so the workers split each one's chunks.
  int64_t group_chunks;   // Then, how many chunks a worker takes at a time: a power of two.
  bool keeps_whole_rows;  // If not, kept slots hold one chunk and are computed again when needed.
  int64_t worker_bytes;
  std::array<Buffer, kMaxSlots> buffers;

 private:
  Walk ChooseWalk() const;
  bool IsTransposed() const;
  bool MayRepeat(int slot) const;
  bool StagesElements() const;
  bool HasDirectRuns() const;
  void CutChunks();
  int64_t LoneTileBytes() const;
  void CutAlong();
  int64_t RowsAcross(Walk walk, bool staged) const;
  void CutAcross(Walk walk);
  void ShareWork();
  bool TrailsAnOutput(int slot) const;
  bool IsEven(int slot) const;
  uint8_t RepeatedGroups() const;
  bool IsDirect(int slot) const;
  bool LiesInTable(int slot) const;
  bool IsOverwritten(int slot) const;
  int64_t PrefetchDistance(const Slot& slot, int64_t line_stride) const;
  int64_t PrefetchDistanceAcross(const Slot& slot, int64_t line_stride) const;
  Buffer DirectBuffer(int slot) const;
  void PlaceBuffers();
  bool SkipsCopy() const;
  bool RunsDirectly() const;

  // The size of the last outer dimension. Not a window's share of it, which the threads decide.
  int64_t columns_;
  int64_t rows_;
  int64_t row_length_;
  int64_t element_bytes_;  // Summed over the slots that have a value for each element.
  int64_t row_bytes_;      // And over those that have one for each row.
  bool pairs_;             // Layout::MakesPairs.
  bool revisits_;          // A tile is read again, by a later pass or a reducer's scan.
  bool beyond_l2_;
};

}  // namespace lanewise
