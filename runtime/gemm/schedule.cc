#include "runtime/gemm/schedule.h"

#include <algorithm>
#include <numeric>

#include "runtime/gemm/convert.h"
#include "runtime/gemm/kernels.h"
#include "runtime/gemm/method.h"
#include "runtime/gemm/packed_matrix.h"
#include "runtime/target.h"

namespace lanewise::gemm {
namespace {

// The words of A that streaming converts at once, and its block where sums are spread over lanes.
constexpr int64_t kStreamWords = 4096;
// Enough sums to hide the cost of calling the epilogue.
constexpr int64_t kEpilogueSums = 4096;
// Vector multiplications that repay one more thread: one that must be woken, and one that spins.
constexpr double kWorkPerWorker = 16384;
constexpr double kWorkPerAwakeWorker = 8192;
// AMX takes about as long for so many rows as vectors take for one.
constexpr int64_t kAmxSpeedup = 4;
// The most for which planning takes a noticeable part of the time.
constexpr int64_t kMostTinyWork = 32768;
// Bands of A are a multiple of this, which every tile's height divides.
constexpr int64_t kBandRows = 24;
// Rows of A over which converting a block of B costs little.
constexpr int64_t kAmortizedRows = 96;
constexpr int64_t kMaxPackedBytes = int64_t{32} << 20;
// The shares of the L2 cache for a block of B (the next one arrives beside it), and for
// streaming's partial sums.
constexpr int64_t kBlockShare = 3;
constexpr int64_t kTallShare = 2;
constexpr int64_t kPartialShare = 8;

constexpr int64_t Aligned(int64_t bytes) { return (bytes + kCacheLine - 1) & -kCacheLine; }

// The vector multiplications, or what takes as long: with few rows the time goes to reading B.
double Work(const Schedule& s) {
  const int64_t rows = s.kernels->is_amx() ? s.m / kAmxSpeedup + 3 : std::max<int64_t>(s.m, 3);
  return static_cast<double>(s.batches) * static_cast<double>(rows) *
         static_cast<double>(s.kernels->Vectors(s.n)) *
         static_cast<double>(s.kernels->Words(s.k) + 8);
}

void ChooseWorkers(Schedule& s, Executor* executor) {
  const double work = Work(s);
  s.executor = nullptr;
  s.workers = 1;
  if (work < 2 * kWorkPerAwakeWorker) return;
  s.executor = executor != nullptr ? executor : &DefaultExecutor();
  const double most = s.executor->Concurrency();
  if (most <= 1) return;
  const double least = s.executor->IsAwake() ? kWorkPerAwakeWorker : kWorkPerWorker;
  s.workers = static_cast<int>(std::clamp(work / least, 1.0, most));
}

// What streaming along K needs for `rows`: a panel of sums and a copy of A for each.
int64_t DotBytes(const Kernels& kernels, int64_t rows, int64_t depth) {
  return Aligned(rows *
                 (kernels.panel_row_bytes() + PaddedRowBytes(kernels, kernels.Words(depth))));
}

// The way out for tiny products, which tasks and the rest of the planning would dominate.
bool PlanInPlace(Schedule& s, const Reader& reader) {
  const Kernels& kernels = *s.kernels;
  const bool streams = s.variant == Variant::kStreaming;
  if (s.batches == 0 || s.m == 0 || s.n == 0 || s.k == 0 || s.m * s.n > kEpilogueSums ||
      kernels.Words(s.k) > (streams ? kStreamWords : MostBlockWords(s)) ||
      Work(s) >= kMostTinyWork * static_cast<double>(s.batches) ||
      (s.workers > 1 && s.batches < 4 * s.workers)) {
    return false;
  }
  const bool reads_both =
      streams ? reader.stream_along != nullptr && HasRowsOfWords(kernels, s.a, s.k) &&
                    !kernels.Flips(s.b.dtype)
              : ReadsAInPlace(kernels, s.a, s.k, s.n) && ReadsInPlace(kernels, s.b, s.variant) &&
                    ReadsEdgeInPlace(kernels, s.b, s.n);
  if (!reads_both || s.variant == Variant::kPacked) return false;
  s.in_place = true;
  s.gather_rows = false;
  s.epilogue_rows = s.m;
  s.epilogue_columns = s.n;
  s.sums_stride = s.n * kernels.word_bytes;
  s.packed_b_bytes = s.gathered_bytes = s.a_bytes = s.staging_bytes = 0;
  s.b_bytes = streams ? DotBytes(kernels, s.m, s.k) : 0;
  s.sums_bytes = s.direct() ? 0 : Aligned(s.m * s.sums_stride);
  s.transpose_bytes = s.transposed ? s.sums_bytes : 0;
  s.worker_bytes = s.b_bytes + s.sums_bytes + s.transpose_bytes;
  s.total_bytes = s.workers * s.worker_bytes;
  return true;
}

void ChooseDepths(Schedule& s, const Reader& reader) {
  const Kernels& kernels = *s.kernels;
  const int64_t words = kernels.Words(s.k);
  const int64_t most = MostBlockWords(s);
  const int64_t block = words <= most ? most
                                      : RoundUp(DivideUp(words, DivideUp(words, most)),
                                                kernels.is_amx() ? kAmxSide : kSweepWords);
  s.a_depth = s.block_depth = block * kernels.group;
  if (s.variant != Variant::kStreaming) return;
  if (reader.stream_along != nullptr) {
    s.a_depth = s.block_depth = kStreamWords * kernels.group;
  } else {
    s.a_depth *= kStreamWords / block;
  }
}

// The widest block of B that stays in cache, or for streaming, whose partial sums do.
int64_t MaxBlockColumns(const Schedule& s, const Reader& reader) {
  const Kernels& kernels = *s.kernels;
  const Capabilities& cpu = CpuCapabilities();
  int64_t panels = 0;
  if (s.variant != Variant::kStreaming) {
    const int64_t words = std::max<int64_t>(kernels.Words(std::min(s.k, s.block_depth)), 64);
    // With many rows, the next block arrives slowly enough to need little room.
    panels = cpu.l2_bytes / (s.m > 4 * kAmortizedRows ? kTallShare : kBlockShare) /
             (words * kernels.panel_row_bytes());
  } else if (reader.stream_across != nullptr && !s.b.packed()) {
    panels =
        cpu.l2_bytes / kPartialShare / (std::min(s.m, kStreamRows) * kernels.panel_row_bytes());
  } else {
    panels = 1024 / kernels.panel_columns();
  }
  return std::max<int64_t>(panels, 1) * kernels.panel_columns();
}

// Cuts each batch into tasks of at most `max_rows` by `max_columns`, so that the workers finish
// together and repeat as few conversions as they can.
void ChooseTasks(Schedule& s, int64_t max_rows, int64_t max_columns, bool split_columns) {
  const Kernels& kernels = *s.kernels;
  const int64_t ways = s.batches >= 8 * s.workers
                           ? 1
                           : s.workers / std::gcd(static_cast<int64_t>(s.workers), s.batches);
  const int64_t columns = std::max<int64_t>(s.n, 1);
  // Fetching and converting B costs about as much as 8 more rows, and A 8 more columns. Workers
  // that write parts of the same rows also take cache lines from each other, which a short K shows.
  const int64_t extra_rows = s.variant == Variant::kSmall && s.m > kStreamRows ? 1 : 8;
  const int64_t extra_columns = 8 + 4096 / (kernels.Words(s.k) + 1);
  double best = 0;
  // The rows of a swapped schedule are the caller's columns, which stay together if they are few.
  const int64_t most_row_ways = s.swapped && !kernels.is_amx() ? 1 : ways;
  for (int64_t row_ways = split_columns ? 1 : ways; row_ways <= most_row_ways; ++row_ways) {
    if (ways % row_ways != 0) continue;
    const int64_t share = DivideUp(s.m, RoundUp(DivideUp(s.m, max_rows), row_ways));
    const int64_t rows = kernels.is_amx() ? std::min(RoundUp(share, kAmxSide), s.m) : share;
    const int64_t width =
        RoundUp(DivideUp(columns, RoundUp(DivideUp(columns, max_columns), ways / row_ways)),
                kernels.panel_columns());
    const int64_t row_tasks = DivideUp(s.m, rows);
    const int64_t column_tasks = DivideUp(columns, width);
    // The busiest worker has so many tasks along each side.
    const int64_t tall = DivideUp(row_tasks, row_ways);
    const int64_t wide = DivideUp(column_tasks, ways / row_ways);
    const double time = static_cast<double>(std::min(tall * rows, s.m) + tall * extra_rows) *
                        static_cast<double>(std::min(wide * width, columns) + wide * extra_columns);
    if (best != 0 && time >= best) continue;
    best = time;
    s.task_rows = rows;
    s.task_columns = width;
    s.row_tasks = row_tasks;
    s.column_tasks = column_tasks;
  }
}

void ChooseBlocks(Schedule& s, const Reader& reader) {
  const Kernels& kernels = *s.kernels;
  const bool streaming = s.variant == Variant::kStreaming;
  const bool whole_rows = s.delivery == Delivery::kWholeRows;
  const int64_t max_columns = MaxBlockColumns(s, reader);
  s.gather_rows = whole_rows && s.workers > 1 && s.n >= 2 * kernels.panel_columns() &&
                  s.batches * s.m <= std::min(kStreamRows * s.workers, kAmortizedRows);
  const bool task_has_whole_rows = whole_rows && !s.gather_rows;
  s.keep_sums = streaming || s.k > s.block_depth || (task_has_whole_rows && s.n > max_columns);

  int64_t max_rows = streaming ? kStreamRows : s.m;
  if (!streaming && s.keep_sums && !s.direct()) {
    const int64_t l2_bytes = CpuCapabilities().l2_bytes;
    const int64_t rows = task_has_whole_rows ? l2_bytes / 4 / (s.n * kernels.word_bytes + 1)
                                             : l2_bytes / (max_columns * kernels.word_bytes);
    max_rows = std::max(rows, kAmortizedRows);
  }
  ChooseTasks(s, max_rows, task_has_whole_rows ? std::max<int64_t>(s.n, 1) : max_columns,
              !task_has_whole_rows);
  s.block_columns = std::min(s.task_columns, max_columns);
  s.workers =
      static_cast<int>(std::min<int64_t>(s.workers, s.batches * s.row_tasks * s.column_tasks));

  s.epilogue_columns = whole_rows ? s.n : std::min(s.n, s.block_columns);
  // A band of rows is converted, multiplied and finished together. A transposed A needs a taller
  // one, to use all of each cache line.
  const int64_t band = std::max(kEpilogueSums / std::max<int64_t>(s.epilogue_columns, 1),
                                s.a.lines_contiguous() ? 1 : kAmortizedRows / 2);
  const int64_t multiple = kernels.is_amx() ? 2 * kAmxSide : kBandRows;
  s.epilogue_rows = std::min(
      s.task_rows, streaming ? kStreamRows : RoundUp(std::min(band, kAmortizedRows), multiple));
}

// The whole problem as one block, with none of the arithmetic above.
void ChooseOneBlock(Schedule& s) {
  s.gather_rows = false;
  s.keep_sums = true;
  s.row_tasks = s.column_tasks = 1;
  s.task_rows = s.epilogue_rows = s.m;
  s.epilogue_columns = s.n;
  s.task_columns = s.block_columns = s.kernels->PanelCount(s.n) * s.kernels->panel_columns();
}

void SizeBuffers(Schedule& s, bool shared_b) {
  const Kernels& kernels = *s.kernels;
  const bool streaming = s.variant == Variant::kStreaming;
  const bool converts_b = !streaming && !ReadsInPlace(kernels, s.b, s.variant);
  const int64_t words = kernels.Words(s.k);

  // A larger B would come from memory each time either way, and its conversion hides behind that.
  s.pack_b_first = converts_b && !s.swapped && (s.batches > 1 ? shared_b : s.row_tasks > 2) &&
                   s.k > 0 &&
                   words <= kMaxPackedBytes / kernels.panel_row_bytes() /
                                std::max<int64_t>(kernels.PanelCount(s.n), 1);
  s.packed_b_bytes =
      s.pack_b_first ? Aligned(kernels.PanelCount(s.n) * words * kernels.panel_row_bytes()) : 0;

  s.a_stride = PaddedRowBytes(kernels, kernels.Words(std::min(s.k, s.a_depth)));
  s.a_bytes = RoundUp(s.epilogue_rows, kernels.is_amx() ? kAmxSide : 1) * s.a_stride;
  s.staging_bytes = StagingBytes(kernels);
  // Streaming keeps partial sums where the others keep B. In place, B's ragged edge is converted.
  const int64_t b_rows = streaming ? s.task_rows : kernels.Words(std::min(s.k, s.block_depth));
  const int64_t b_columns = streaming || converts_b ? s.block_columns : kernels.panel_columns();
  s.b_bytes = streaming && s.b.lines_contiguous()
                  ? DotBytes(kernels, b_rows, std::min(s.k, s.a_depth))
                  : Aligned(b_rows * b_columns * kernels.word_bytes);

  s.sums_stride = PaddedRowBytes(kernels, s.epilogue_columns);
  s.gathered_bytes = s.gather_rows ? s.batches * s.m * s.sums_stride : 0;
  const bool has_own_sums = !s.direct() && !s.gather_rows;
  s.sums_bytes = has_own_sums ? (s.keep_sums ? s.task_rows : s.epilogue_rows) * s.sums_stride : 0;
  s.transpose_bytes =
      s.transposed ? Aligned(s.epilogue_rows * s.epilogue_columns * kernels.word_bytes) : 0;
  s.worker_bytes = s.a_bytes + s.b_bytes + s.staging_bytes + s.sums_bytes + s.transpose_bytes;
  s.total_bytes = s.packed_b_bytes + s.gathered_bytes + s.workers * s.worker_bytes;
}

void ChoosePrefetch(Schedule& s, const Reader& reader, const Target& target, bool shared_b) {
  // The hardware takes no notice of masked loads, which are all that short columns need.
  const bool is_masked = reader.stream_along != nullptr && s.kernels->Words(s.k) < s.kernels->lanes;
  const int64_t copies = shared_b ? 1 : s.batches;
  s.b_fits_cache = is_masked ? BytesOfB(s) * static_cast<double>(copies) <=
                                   static_cast<double>(CpuCapabilities().l2_bytes)
                             : FitsLastCache(s, copies);
  // With a row or two, the hardware keeps up with a B that is in some cache, at less cost. With one
  // row of vectors narrower than a cache line, it does so across any B.
  const bool hardware_keeps_up =
      ((s.m <= 2 || s.in_place) && s.b_fits_cache) ||
      (s.m == 1 && reader.stream_across != nullptr && target.vector_bytes < kCacheLine);
  s.prefetch = (s.variant == Variant::kPacked && !s.kernels->is_amx()) ||
               (s.variant == Variant::kStreaming && !hardware_keeps_up);
}

[[gnu::noinline]] void PlanTasks(Schedule& s, const Reader& reader, bool shared_b) {
  ChooseDepths(s, reader);
  if (s.m == 0 || s.batches == 0 || (s.n == 0 && s.delivery != Delivery::kWholeRows)) {
    s.m = s.n = s.batches = 0;
    s.workers = 1;
    ChooseOneBlock(s);
  } else if (s.variant == Variant::kSmall && s.workers == 1 && s.n > 0 &&
             s.m * s.n <= kEpilogueSums && s.m <= kAmortizedRows && s.n <= 256) {
    ChooseOneBlock(s);
  } else {
    ChooseBlocks(s, reader);
  }
  SizeBuffers(s, shared_b);
}

}  // namespace

void Plan(const Problem& problem, const Target& target, std::optional<Variant> variant,
          Executor* executor, Schedule& s) {
  s.m = problem.m;
  s.n = problem.n;
  s.k = problem.k;
  s.batches = problem.batches;
  s.a = Unpacked(problem.a.dtype, s.m, problem.a.row_stride, s.k, problem.a.column_stride);
  s.b = problem.packed_b != nullptr
            ? problem.packed_b->source()
            : Unpacked(problem.b.dtype, s.n, problem.b.column_stride, s.k, problem.b.row_stride);
  s.delivery = problem.delivery;
  s.c_row_stride = problem.c_row_stride;
  ChooseMethod(problem, target, variant, s);
  ChooseWorkers(s, executor);
  const Reader reader = FindReader(*s.kernels, s.b);
  const bool shared_b = !s.swapped && (problem.shared_b || problem.packed_b != nullptr);
  if (!PlanInPlace(s, reader)) PlanTasks(s, reader, shared_b);
  ChoosePrefetch(s, reader, target, shared_b);
}

}  // namespace lanewise::gemm
