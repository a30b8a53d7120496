#include "runtime/driver/schedule.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

// These are chosen for speed.
constexpr int64_t kFewestColumns = 8;           // To be worth walking across.
constexpr int64_t kL1TileBytes = 16 << 10;      // A tile that is staged.
constexpr int64_t kPassesTileBytes = 32 << 10;  // One that several passes read where it is.
constexpr int64_t kL2TileBytes = 256 << 10;     // One that is visited once, or cannot be so small.
constexpr int64_t kLargestTileBytes = 8 << 20;
constexpr int64_t kMostRows = 2048;  // In a tile.
constexpr int64_t kLongestCachedColumn = 1024;
constexpr int64_t kSmallestDirectTile = 256;  // Elements. Smaller tiles are staged together.
constexpr int64_t kSmallestStagedTile = 1024;
constexpr int64_t kTransposedLines = 16;  // So that whole cache lines get used.
constexpr int64_t kTransposedSide = 64;
constexpr int64_t kFarTransposedSide = 256;  // Memory wants longer runs than caches do.
// The least work that pays for a thread that must be woken, and for one that is spinning.
constexpr double kWorkerNanoseconds = 8000;
constexpr double kAwakeWorkerNanoseconds = 1500;
constexpr int64_t kLineElements = 64;  // Fill whole cache lines, whatever their type.
constexpr int64_t kGroupsPerWorker = 8;

// The size, near `most` and a multiple of `unit`, of pieces of `count` that `workers` share evenly.
int64_t EvenPiece(int64_t count, int64_t most, int workers, int64_t unit) {
  if (workers == 1) return most;
  const int64_t pieces = CeilDiv(CeilDiv(count, most), workers) * workers;
  return CeilDiv(CeilDiv(count, pieces), unit) * unit;
}

}  // namespace

Status Schedule::Decide() {
  rows_ = layout.outer.Size();
  row_length_ = layout.inner.Size();
  if (int64_t elements = rows_; rows_ < 0 || row_length_ < 0 || !Scale(elements, row_length_)) {
    return TooLarge(context.kernel);
  }
  pairs_ = stage.is_pairwise && layout.MakesPairs();
  element_bytes_ = 1;
  row_bytes_ = 0;
  for (int i = 0; i < std::ssize(stage.slots); ++i) {
    const Slot& slot = stage.slots[i];
    if (IsOnlyPositions(slot) || (pairs_ && MayRepeat(i))) continue;
    if (slot.extent == Extent::kElements) element_bytes_ += SizeOf(slot.dtype);
    if (slot.extent == Extent::kRows) row_bytes_ += SizeOf(slot.dtype);
  }
  element_bytes_ = static_cast<int64_t>(std::bit_floor<uint64_t>(element_bytes_));
  const int64_t distinct = (pairs_ ? layout.outer.last().size : rows_) * row_length_;
  beyond_l2_ = distinct > (4 * kL2TileBytes >> std::countr_zero<uint64_t>(element_bytes_));
  beyond_l3 = beyond_l2_ && distinct > UsableL3Bytes() / element_bytes_;
  revisits_ = stage.counts || std::ranges::count(stage.steps, true, &Step::is_pass) > 1;

  const double nanoseconds = static_cast<double>(rows_ * std::max<int64_t>(row_length_, 1)) *
                             stage.cost / context.target.vector_bytes;
  workers = 1;
  if (nanoseconds >= 2 * kAwakeWorkerNanoseconds) {
    Executor& threads = context.threads();
    if (const double most = threads.Concurrency(); most > 1) {
      const double least = threads.IsAwake() ? kAwakeWorkerNanoseconds : kWorkerNanoseconds;
      workers = static_cast<int>(std::clamp(nanoseconds / least, 1.0, most));
    }
  }

  const Walk walk = ChooseWalk();
  across = walk != Walk::kContiguous;
  runs_are_lines = !across && HasDirectRuns();
  if (across) {
    CutAcross(walk);
  } else if (runs_are_lines) {
    layout.inner.Cut(kChunk, layout.inner.last().size + 1);
    layout.outer.Cut(1, 1);
  } else {
    CutAlong();
  }
  if (pairs_) layout.outer.HoldPieces();
  ShareWork();
  PlaceBuffers();
  skips_copy = SkipsCopy();
  is_direct = RunsDirectly();
  return {};
}

void Schedule::Follow(const Schedule& model) {
  beyond_l3 = model.beyond_l3;
  across = model.across;
  sweep = model.sweep;
  repeated = model.repeated;
  runs_are_lines = false;
  workers = 1;
  shares_rows = false;
  streams = model.streams;
  in_place = model.in_place;
  skips_copy = false;
  is_direct = model.is_direct;
  keeps_whole_rows = model.keeps_whole_rows;
  worker_bytes = model.worker_bytes;
  layout.outer.Cut(model.layout.outer.capacity(), 0);
  layout.inner.Cut(model.layout.inner.capacity(), 0);
  std::copy_n(model.buffers.begin(), stage.slots.size(), buffers.begin());
  const SlotId sums = stage.product->sums;
  if (buffers[sums].offset == Buffer::kDirect) buffers[sums].stride = lines().last().strides[sums];
}

Walk Schedule::ChooseWalk() const {
  if (!stage.walks_across || row_length_ == 0) return Walk::kContiguous;
  const std::span<const Slot> arrays = stage.slots.first(stage.arrays);
  bool contiguous = true;
  for (int i = 0; i < stage.arrays; ++i) {
    const Slot& slot = arrays[i];
    if (slot.extent == Extent::kColumns && !layout.outer.IsConstant(i)) return Walk::kContiguous;
    if (slot.extent == Extent::kElements && IsMemory(slot) && (slot.read || !stage.reduces)) {
      contiguous &= std::abs(layout.inner.last().strides[i]) <= SizeOf(slot.dtype);
    }
    if (slot.home == Home::kLookup) contiguous &= layout.inner.last().strides[slot.positions] == 0;
  }
  if (context.variant.walk != Walk::kAny) return context.variant.walk;

  // Without a step to run, lanes do not matter, and a lookup is fastest a row at a time.
  if (contiguous && stage.last_copy && !stage.reduces) return Walk::kContiguous;

  const bool denser = layout.Density(layout.outer.last()) > layout.Density(layout.inner.last());
  if (IsShortRow(stage, context.target, row_length_))
    return denser ? Walk::kColumns : Walk::kShortRows;
  return !contiguous && denser && columns_ >= kFewestColumns ? Walk::kColumns : Walk::kContiguous;
}

// Whether some array's adjacent elements lie in neighbouring lines rather than lanes.
bool Schedule::IsTransposed() const { return layout.Density(lines().last()).adjacent > 0; }

// Whether neighbouring rows have the same elements of an input, and the steps can rely on that.
bool Schedule::MayRepeat(int slot) const {
  return stage.slots[slot].group != 0 && layout.outer.last().strides[slot] == 0;
}

// Whether a pass will need a buffer for some array's elements.
bool Schedule::StagesElements() const {
  for (int i = 0; i < stage.arrays; ++i) {
    const Slot& slot = stage.slots[i];
    if (slot.extent == Extent::kRows || (across && MayRepeat(i))) continue;
    // These are staged once for all tiles.
    if (slot.extent == Extent::kColumns && (across || (revisits_ && row_length_ <= kChunk)))
      continue;
    if (IsOnlyPositions(slot) || (stage.last_copy && stage.last_copy->from == i)) continue;
    if (!IsMemory(slot) || lanes().last().strides[i] != SizeOf(slot.dtype)) return true;
    if (TrailsAnOutput(i)) return true;
  }
  return layout.inner.rank() > 1;
}

// Whether a row has gaps between runs that are too short to be chunks, but worth reading in place.
// This and CutChunks decide the order of summation, so they look at nothing but the row's strides.
bool Schedule::HasDirectRuns() const {
  const Side& row = layout.inner;
  if (!stage.reduces || row.rank() == 1) return false;
  const Dimension& run = row.last();
  const Dimension& runs = row[row.rank() - 2];
  if (run.size < kShortestDirectRun || run.size >= kShortestDirectChunk ||
      run.size * runs.size < kShortestDirectChunk / 2 || layout.Density(runs).adjacent > 0) {
    return false;
  }
  for (const Step& step : stage.steps) {
    const auto is_plain = [](const Fold& fold) { return fold.partial == fold.result; };
    if (!std::ranges::all_of(step.folds, is_plain)) return false;
  }
  for (int i = 0; i < stage.arrays; ++i) {
    const int64_t size = SizeOf(stage.slots[i].dtype);
    const bool has_gaps = run.strides[i] == size && runs.strides[i] != size * run.size;
    if (IsMemory(stage.slots[i]) && has_gaps) return true;
  }
  return false;
}

void Schedule::CutChunks() {
  Side& row = layout.inner;
  const int rank = row.rank();
  if (rank > 1 && layout.Density(row[rank - 2]).adjacent > 0) {
    // An array that is transposed within the row needs several runs at once, however long they are.
    row.Cut(kChunk, kChunk);
  } else if (rank > 1 && row.last().size < kShortestDirectChunk) {
    const int64_t staged = std::max(kL1TileBytes / element_bytes_, 2 * kShortestDirectChunk);
    row.Cut(std::min(staged, kChunk), kShortestDirectChunk);
  } else {
    row.Cut(kChunk, kShortestDirectChunk);
  }
}

// For a tile that one pass reads where it is. The hardware's prefetchers lose their way between
// tiles, so these are as large as leaves each worker a few.
int64_t Schedule::LoneTileBytes() const {
  for (int i = 0; i < std::ssize(stage.slots); ++i) {
    const Slot& slot = stage.slots[i];
    const bool has_buffer = i >= stage.arrays || !IsMemory(slot) || !layout.is_aligned(i);
    if (slot.extent != Extent::kRows && has_buffer) return kL2TileBytes;
  }
  const int64_t elements = std::min(rows_ * row_length_ / (4 * workers), kLargestTileBytes);
  return std::clamp(elements * element_bytes_, kL2TileBytes, kLargestTileBytes);
}

void Schedule::CutAlong() {
  const bool staged = StagesElements();
  const bool transposed = staged && IsTransposed();
  int64_t bytes = kPassesTileBytes;
  if (!pairs_) bytes = staged ? kL1TileBytes : (revisits_ ? kPassesTileBytes : LoneTileBytes());
  const int64_t tile = bytes >> std::countr_zero<uint64_t>(element_bytes_);
  const int64_t transposed_side = beyond_l2_ ? kFarTransposedSide : kTransposedSide;
  if (stage.reduces) {
    CutChunks();
  } else {
    // A transposed tile is square if it has the rows.
    const int64_t height = transposed ? std::clamp(rows_, kTransposedLines, transposed_side) : 1;
    int64_t most = std::max(tile / height, transposed_side);
    if (rows_ == 1) most = EvenPiece(row_length_, most, workers, kLineElements);
    layout.inner.Cut(most, most);
  }

  int64_t rows = 1;
  int64_t fewest = 1;
  if (rows_ > 1) {
    const int64_t length = std::max<int64_t>(layout.inner.capacity(), 1);
    const int64_t for_transposing =
        std::clamp(transposed_side * transposed_side / length, kTransposedLines, transposed_side);
    rows = std::clamp(tile / length, transposed ? for_transposing : 1, kMostRows);
    // From memory, long rows come faster whole, unless they have something in common to reuse.
    const bool shares = std::ranges::count(stage.slots, Extent::kColumns, &Slot::extent) > 0;
    if (beyond_l3 && layout.inner.blocks() > 1 && !transposed && !shares) rows = 1;
    rows = EvenPiece(rows_, rows, workers, transposed ? kTransposedLines : 1);
    fewest = kSmallestDirectTile / length;
  }
  layout.outer.Cut(rows, fewest);
}

// The most rows for a tile that is walked across.
int64_t Schedule::RowsAcross(Walk walk, bool staged) const {
  bool is_unstaged = walk == Walk::kColumns && !staged && !pairs_;
  for (int i = 0; i < stage.arrays; ++i) is_unstaged &= layout.is_aligned(i);
  if (is_unstaged) {
    // Where no cache need or could hold a tile for a later pass, what counts is that runs are long.
    if (!revisits_) return 2 * kMostRows;
    const bool keeps = stage.counts || std::ranges::any_of(stage.steps, &Step::keeps);
    if (!keeps && row_length_ > kLongestCachedColumn) return kMostRows / 2;
  }
  int64_t bytes = walk == Walk::kShortRows ? kL1TileBytes : kL2TileBytes;
  if (pairs_) bytes = kPassesTileBytes;
  const int64_t rows = bytes / (element_bytes_ * layout.inner.capacity() + row_bytes_);
  return std::clamp(rows / kLineElements * kLineElements, kLineElements, kMostRows);
}

void Schedule::CutAcross(Walk walk) {
  layout.inner.Cut(kChunkAcross, kChunkAcross);
  const bool staged = StagesElements();
  const int64_t rows = RowsAcross(walk, staged);
  // One tile of long rows is better shared by its chunks than cut into narrow ones.
  const bool is_one_tile = rows_ <= rows && layout.inner.blocks() > 1;
  const int64_t fewest = staged && !pairs_ ? kSmallestStagedTile / layout.inner.capacity() : 0;
  layout.outer.Cut(is_one_tile ? rows : EvenPiece(rows_, rows, workers, kLineElements),
                   std::max(fewest, kTransposedLines));

  // With few columns, each sweep would wait for the partials of the one before. This decides the
  // order of summation, so it leaves alone the rows that may be contiguous.
  const bool may_be_contiguous =
      context.variant.walk != Walk::kAny || IsShortRow(stage, context.target, row_length_);
  if (columns_ <= kMostNarrowColumns && !may_be_contiguous) sweep = kNarrowSweepLines;
}

void Schedule::ShareWork() {
  const int64_t chunks = layout.inner.blocks();
  const int64_t tiles = layout.outer.blocks();
  shares_rows = workers > 1 && tiles < 4 * workers && tiles % workers != 0 && chunks > tiles;
  group_chunks = chunks;
  if (shares_rows) {
    group_chunks =
        static_cast<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(chunks, kGroupsPerWorker * workers)));
  }
  workers = static_cast<int>(std::min<int64_t>(workers, shares_rows ? chunks : tiles));
}

}  // namespace lanewise
