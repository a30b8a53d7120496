#include "runtime/gemm/task.h"

#include <algorithm>
#include <cstring>

#include "runtime/gemm/convert.h"
#include "runtime/gemm/kernels.h"

namespace lanewise::gemm {
namespace {

// Rows of words or of sums.
template <class Byte>
struct Rows {
  Byte* data;
  int64_t stride;
};

struct BandOfA : Rows<const std::byte> {
  int64_t step;  // From one word to the next.
};

// A block of B as the tiles read it.
struct BlockOfB {
  const std::byte* data;
  int64_t stride;
  int64_t panel_stride;
  int64_t whole_panels;
  int64_t edge_columns;  // In a last, narrower panel.
  const std::byte* edge;
  int64_t edge_stride;
  bool masked;  // The edge ends in part of a vector, at the end of a caller's rows.
  // If its data is set, the whole panels are still here, and the first strip packs them at `data`.
  Rows<const std::byte> unpacked = {};
};

std::byte* ABuffer(const Task& task) { return task.buffers; }
std::byte* BBuffer(const Task& task) { return ABuffer(task) + task.schedule.a_bytes; }
std::byte* Staging(const Task& task) { return BBuffer(task) + task.schedule.b_bytes; }
std::byte* SumsBuffer(const Task& task) { return Staging(task) + task.schedule.staging_bytes; }

// The part of `whole` that starts at `first` and is at most `count` long.
Span Part(Span whole, int64_t first, int64_t count) {
  return {first, std::min(count, whole.end() - first)};
}

// The bytes that a task stores for each sum.
int64_t StoredBytes(const Schedule& s) {
  return s.delivery == Delivery::kRounded ? SizeOf(DType::kBF16) : s.kernels->word_bytes;
}

// Where the sums of a band of rows belong, from `column` on.
Rows<std::byte> SumsAt(const Task& task, int64_t row, int64_t column) {
  const Schedule& s = task.schedule;
  const int64_t word_bytes = StoredBytes(s);
  if (task.epilogue == nullptr) {
    return {task.c + row * task.c_stride + column * word_bytes, task.c_stride};
  }
  const int64_t offset = s.keep_sums ? (row - task.rows.first) * s.sums_stride : 0;
  return {SumsBuffer(task) + offset + (column - task.columns.first) * word_bytes, s.sums_stride};
}

// Hands over a band's sums once all of the task's columns are finished.
void Finish(const Task& task, Span rows) {
  if (task.epilogue == nullptr) return;
  const Rows<std::byte> sums = SumsAt(task, rows.first, task.columns.first);
  (*task.epilogue)({task.worker, task.batch, rows.first, task.columns.first, rows.count,
                    task.columns.count, sums.data, sums.stride});
}

// Adds what B's flip takes from each row's sums. A flip turns a u8 into an i8 that is 128 less, or
// an i8 into a u8 that is 128 more.
void UndoFlip(const Schedule& s, Rows<const std::byte> a, int64_t rows, int64_t depth,
              Rows<std::byte> sums, int64_t columns) {
  const Kernels& kernels = *s.kernels;
  if (!kernels.Flips(s.b.dtype)) return;
  kernels.add_row_sums(a.data, a.stride, rows, kernels.Words(depth),
                       s.b.dtype == DType::kU8 ? 128 : -128, sums.data, sums.stride, columns);
}

// What the sums of each row must start from, or null for zero.
const std::byte* RowOffsets(const Task& task, Rows<const std::byte> a, int64_t rows,
                            int64_t depth) {
  if (!task.schedule.kernels->Flips(task.schedule.b.dtype)) return nullptr;
  std::memset(Staging(task), 0, rows * sizeof(int32_t));
  UndoFlip(task.schedule, a, rows, depth, {Staging(task), sizeof(int32_t)}, 1);
  return Staging(task);
}

BandOfA BandInPlace(const Kernels& kernels, const Source& a, int64_t row, int64_t k) {
  return {{a.At(k, row), a.line_stride}, a.depth_stride * kernels.group};
}

BandOfA FetchA(const Task& task, Span rows, Span depth, bool in_place) {
  const Kernels& kernels = *task.schedule.kernels;
  if (in_place) return BandInPlace(kernels, task.a, rows.first, depth.first);
  ConvertA(kernels, task.a, rows, depth, ABuffer(task), task.schedule.a_stride, Staging(task));
  return {{ABuffer(task), task.schedule.a_stride}, kernels.word_bytes};
}

// B's block where it lies, if the tiles can read its edge there.
BlockOfB BlockInPlace(const Kernels& kernels, const Source& b, Span columns, int64_t k) {
  const int64_t edge_columns = columns.count & (kernels.panel_columns() - 1);
  const int64_t whole_panels = kernels.PanelCount(columns.count - edge_columns);
  const int64_t panel_stride = b.packed() ? b.panel_stride : kernels.panel_row_bytes();
  const std::byte* data = b.At(k, columns.first);
  return {.data = data,
          .stride = b.depth_stride,
          .panel_stride = panel_stride,
          .whole_panels = whole_panels,
          .edge_columns = edge_columns,
          .edge = data + whole_panels * panel_stride,
          .edge_stride = b.depth_stride,
          .masked = !b.packed() && (edge_columns & (kernels.lanes - 1)) != 0};
}

BlockOfB FetchB(const Task& task, Span columns, Span depth) {
  const Schedule& s = task.schedule;
  const Kernels& kernels = *s.kernels;
  const Source& b = task.b;
  std::byte* buffer = BBuffer(task);
  BlockOfB block = BlockInPlace(kernels, b, columns, depth.first);
  const Span edge = {columns.end() - block.edge_columns, block.edge_columns};

  if (ReadsInPlace(kernels, b, s.variant)) {
    if (ReadsEdgeInPlace(kernels, b, columns.count)) return block;
    ConvertB(kernels, b, edge, depth, false, buffer, 0, Staging(task));
    block.edge = buffer;
    block.edge_stride = kernels.panel_row_bytes();
    block.masked = false;
    return block;
  }

  const Rows<const std::byte> original = {block.data, block.stride};
  block = BlockInPlace(kernels, Panels(kernels, buffer, depth.count), {0, columns.count}, 0);
  if (!b.packed() && ReadsInPlace(kernels, b, Variant::kSmall) &&
      task.rows.count >= 2 * kernels.tile_rows) {
    block.unpacked = original;
    columns = edge;
    buffer += block.whole_panels * block.panel_stride;
  }
  if (columns.count > 0) {
    ConvertB(kernels, b, columns, depth, kernels.Flips(b.dtype), buffer, block.panel_stride,
             Staging(task));
  }
  return block;
}

// Spreads the fetching of the block of B after this one over this one's tiles. Past the task's last
// block comes the first of the next task, which the same worker usually runs.
Lookahead LookPast(const Task& task, Span columns, Span depth) {
  const Schedule& s = task.schedule;
  const Kernels& kernels = *s.kernels;
  const Source& b = task.b;
  if (!s.prefetch) return {};
  const bool deeper = depth.end() < s.k;
  const Span next_columns = deeper ? columns : Part({0, s.n}, columns.end(), s.block_columns);
  const Span next_depth = Part({0, s.k}, deeper ? depth.end() : 0, s.block_depth);
  if (next_columns.count == 0 || next_depth.count == 0) return {};

  Lookahead ahead = {.next =
                         reinterpret_cast<uintptr_t>(b.At(next_depth.first, next_columns.first))};
  int64_t run_bytes = 0;
  if (b.packed()) {
    run_bytes = DivideUp(next_depth.count, b.group) * b.depth_stride;
    ahead.stride = b.panel_stride;
    ahead.runs = DivideUp(next_columns.count, b.panel_lines);
  } else if (b.lines_contiguous()) {
    run_bytes = next_depth.count * b.depth_stride;
    ahead.stride = b.line_stride;
    ahead.runs = next_columns.count;
  } else if (b.lines_adjacent()) {
    run_bytes = next_columns.count * b.line_stride;
    ahead.stride = b.depth_stride;
    ahead.runs = next_depth.count;
  }
  ahead.run_lines = DivideUp(run_bytes + static_cast<int64_t>(ahead.next % kCacheLine), kCacheLine);
  const int64_t times = DivideUp(task.rows.count, kernels.tile_rows) *
                        kernels.PanelCount(columns.count) *
                        DivideUp(kernels.Words(depth.count), Lookahead::kInterval);
  ahead.lines_each_time = DivideUp(ahead.runs * ahead.run_lines, times);
  return ahead;
}

// The rows for the next tile. Two middling tiles are faster than a full one and a very short one.
int64_t TileHeight(int64_t rows_left, int64_t most) {
  if (rows_left >= 2 * most) return most;
  return rows_left > most ? (rows_left + 1) / 2 : rows_left;
}

// Multiplies a band of A by a block of B, a strip of rows at a time.
[[gnu::always_inline]] inline void MultiplyBand(const Schedule& s, const BandOfA& a, int64_t rows,
                                                BlockOfB& b, Span depth, Rows<std::byte> sums,
                                                const std::byte* row_offsets,
                                                Lookahead& lookahead) {
  const Kernels& kernels = *s.kernels;
  TileArgs args;
  args.a_stride = a.stride;
  args.a_step = a.step;
  args.words = kernels.Words(depth.count);
  args.c_stride = sums.stride;
  args.accumulate = depth.first > 0;
  args.rounds = s.delivery == Delivery::kRounded;
  args.lookahead = &lookahead;
  const auto start_at = [&](int64_t row, int64_t panel) {
    args.a = a.data + row * a.stride;
    args.c = sums.data + row * sums.stride + panel * kernels.panel_columns() * StoredBytes(s);
    args.row_offsets = row_offsets != nullptr ? row_offsets + row * sizeof(int32_t) : nullptr;
  };
  args.panels = b.whole_panels;
  args.last_lanes = kernels.lanes;
  for (int64_t row = 0, height = 0; row < rows && b.whole_panels > 0; row += height) {
    height = TileHeight(rows - row, kernels.tile_rows);
    start_at(row, 0);
    const bool packs = b.unpacked.data != nullptr;
    args.b = packs ? b.unpacked.data : b.data;
    args.b_stride = packs ? b.unpacked.stride : b.stride;
    args.panel_stride = packs ? kernels.panel_row_bytes() : b.panel_stride;
    args.b_copy = const_cast<std::byte*>(b.data);
    (packs ? kernels.copying_tile : kernels.tiles[height - 1][kernels.tile_vectors - 1])(args);
    b.unpacked = {};
  }
  if (b.edge_columns == 0) return;

  const int64_t vectors = kernels.Vectors(b.edge_columns);
  args.b = b.edge;
  args.b_stride = b.edge_stride;
  args.panel_stride = 0;
  args.panels = 1;
  args.last_lanes = b.edge_columns - (vectors - 1) * kernels.lanes;
  for (int64_t row = 0, height = 0; row < rows; row += height) {
    height = TileHeight(rows - row, vectors == 1 ? kernels.thin_tile_rows : kernels.tile_rows);
    start_at(row, b.whole_panels);
    (b.masked ? kernels.masked_tiles : kernels.tiles)[height - 1][vectors - 1](args);
  }
}

// The same for AMX, whose B is always in panels.
void MultiplyBandWithAmx(const Task& task, Span rows, const BlockOfB& b, Span columns, Span depth) {
  const Schedule& s = task.schedule;
  const BandOfA a =
      FetchA(task, rows, depth, AmxReadsAInPlace(*s.kernels, task.a, rows, depth, columns.count));
  const Rows<std::byte> sums = SumsAt(task, rows.first, columns.first);
  s.kernels->amx_band({.a = a.data,
                       .a_stride = rows.count == 1 ? 0 : a.stride,  // One row fills a square.
                       .rows = rows.count,
                       .b = b.data,
                       .panel_stride = b.panel_stride,
                       .columns = columns.count,
                       .words = s.kernels->Words(depth.count),
                       .c = sums.data,
                       .c_stride = sums.stride,
                       .accumulate = depth.first > 0,
                       .rounds = s.delivery == Delivery::kRounded,
                       .is_first = rows.first == task.rows.first});
}

// Multiplies the first blocks of K several at a time, if the task has so few sums that each would
// wait for its own last product. Returns the depth that it reached, which is less than K.
int64_t MultiplyDeeply(const Task& task) {
  const Schedule& s = task.schedule;
  const Kernels& kernels = *s.kernels;
  const int64_t step = kDeepBlocks * s.block_depth;
  const int64_t columns = task.columns.count;
  if (s.k <= step || task.rows.count > std::ssize(kernels.deep_tiles) || columns == 0 ||
      columns > kernels.lanes || kernels.deep_tiles[0] == nullptr ||
      !ReadsAInPlace(kernels, task.a, s.block_depth, columns) ||
      !ReadsInPlace(kernels, task.b, s.variant) || !ReadsEdgeInPlace(kernels, task.b, columns)) {
    return 0;
  }
  const Rows<std::byte> sums = SumsAt(task, task.rows.first, task.columns.first);
  int64_t k = 0;
  for (; k + step < s.k; k += step) {
    const BandOfA a = BandInPlace(kernels, task.a, task.rows.first, k);
    TileArgs args = {};
    args.a = a.data;
    args.a_stride = a.stride;
    args.a_step = a.step;
    args.b = task.b.At(k, task.columns.first);
    args.b_stride = task.b.depth_stride;
    args.words = s.block_depth;
    args.c = sums.data;
    args.c_stride = sums.stride;
    args.last_lanes = columns;
    args.accumulate = k > 0;
    kernels.deep_tiles[task.rows.count - 1](args);
  }
  return k;
}

// Streams `columns` of B past the task's rows of A, which span `depth`.
void StreamColumns(const Task& task, const Reader& reader, Rows<const std::byte> a, Span columns,
                   Span depth, bool prefetch) {
  const Schedule& s = task.schedule;
  const Kernels& kernels = *s.kernels;
  const Source& b = task.b;
  const bool along = reader.stream_along != nullptr;
  const Rows<std::byte> sums = SumsAt(task, task.rows.first, columns.first);
  StreamArgs args;
  args.a_stride = a.stride;
  args.rows = task.rows.count;
  args.b_stride = along ? b.line_stride : b.depth_stride;
  args.columns = columns.count;
  args.prefetch = prefetch;
  args.flip = kernels.Flips(b.dtype);
  args.partial = BBuffer(task);
  args.c = sums.data;
  args.c_stride = sums.stride;
  for (int64_t k = depth.first; k < depth.end(); k += s.block_depth) {
    args.a = a.data + kernels.Words(k - depth.first) * kernels.word_bytes;
    args.b = b.At(k, columns.first);
    args.depth = Part(depth, k, s.block_depth).count;
    args.accumulate = k > 0;
    (along ? reader.stream_along : reader.stream_across)(args);
  }
  UndoFlip(s, a, task.rows.count, depth.count, sums, columns.count);
}

}  // namespace

void RunInPlace(const Schedule& s, const Operands& operands, std::byte* buffer, std::byte* sums,
                int64_t sums_stride) {
  const Kernels& kernels = *s.kernels;
  Source a = s.a;
  Source b = s.b;
  if (a.data == nullptr) a.data = static_cast<const std::byte*>(operands.a);
  if (b.data == nullptr) b.data = static_cast<const std::byte*>(operands.b);
  if (s.variant == Variant::kStreaming) {
    return FindReader(kernels, b)
        .stream_along({.a = a.data,
                       .a_stride = a.line_stride,
                       .rows = s.m,
                       .b = b.data,
                       .b_stride = b.line_stride,
                       .depth = s.k,
                       .columns = s.n,
                       .prefetch = s.prefetch,
                       .flip = false,
                       .partial = buffer,
                       .c = sums,
                       .c_stride = sums_stride,
                       .accumulate = false});
  }
  BlockOfB block = BlockInPlace(kernels, b, {0, s.n}, 0);
  Lookahead none;
  MultiplyBand(s, BandInPlace(kernels, a, 0, 0), s.m, block, {0, s.k}, {sums, sums_stride}, nullptr,
               none);
}

// A block of B stays in the L2 cache while strips of A pass through L1. An empty K or N still makes
// one block, so that the epilogue runs.
void RunTiles(const Task& task) {
  const Schedule& s = task.schedule;
  Span columns = {task.columns.first, 0};
  do {
    columns = Part(task.columns, columns.end(), s.block_columns);
    Span depth = {0, MultiplyDeeply(task)};
    do {
      depth = Part({0, s.k}, depth.end(), s.block_depth);
      BlockOfB b = FetchB(task, columns, depth);
      Lookahead lookahead = LookPast(task, columns, depth);
      const bool last = depth.end() == s.k && columns.end() == task.columns.end();
      const bool a_in_place = ReadsAInPlace(*s.kernels, task.a, depth.count, columns.count);
      for (int64_t row = task.rows.first; row < task.rows.end(); row += s.epilogue_rows) {
        const Span band = Part(task.rows, row, s.epilogue_rows);
        if (s.kernels->is_amx()) {
          MultiplyBandWithAmx(task, band, b, columns, depth);
        } else {
          const BandOfA a = FetchA(task, band, depth, a_in_place);
          MultiplyBand(s, a, band.count, b, depth, SumsAt(task, row, columns.first),
                       RowOffsets(task, a, band.count, depth.count), lookahead);
        }
        if (last) Finish(task, band);
      }
    } while (depth.end() < s.k);
  } while (columns.end() < task.columns.end());
}

void RunStreams(const Task& task, bool prefetch) {
  const Schedule& s = task.schedule;
  const Kernels& kernels = *s.kernels;
  const Reader reader = FindReader(kernels, task.b);
  const int64_t width = task.b.packed() ? kernels.panel_columns() : s.block_columns;
  for (int64_t k = 0; k < s.k; k += s.a_depth) {
    const Span depth = Part({0, s.k}, k, s.a_depth);
    const bool in_place =
        HasRowsOfWords(kernels, task.a, depth.count) && task.columns.count < kColumnsToCopyA;
    const BandOfA a = FetchA(task, task.rows, depth, in_place);
    for (int64_t n = task.columns.first; n < task.columns.end(); n += width) {
      StreamColumns(task, reader, a, Part(task.columns, n, width), depth, prefetch);
    }
  }
  Finish(task, task.rows);
}

}  // namespace lanewise::gemm
