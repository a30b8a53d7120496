#include "runtime/gemm/gemm.h"

#include <algorithm>
#include <cassert>
#include <string>
#include <utility>

#include "runtime/gemm/convert.h"
#include "runtime/gemm/kernels.h"
#include "runtime/gemm/task.h"

namespace lanewise::gemm {
namespace {

constexpr int64_t kGroupsPerWorker = 8;

// ParallelFor, without its overhead where there is one worker.
template <class Work>
void ForEach(const Schedule& s, int64_t items, const Work& work) {
  if (s.workers > 1) return ParallelFor(*s.executor, s.workers, items, work);
  for (int64_t item = 0; item < items; ++item) work(0, item);
}

// An operand without elements may have no address, so it borrows `anywhere`.
Source Located(Source source, const void* data, const std::byte* anywhere) {
  if (source.data == nullptr) source.data = data ? static_cast<const std::byte*>(data) : anywhere;
  return source;
}

std::byte* WorkerBuffers(const Schedule& s, std::byte* scratch, int worker) {
  return scratch + s.packed_b_bytes + s.gathered_bytes + worker * s.worker_bytes;
}

// Converts all of `b` to the start of the scratch memory.
Source PackFirst(const Schedule& s, const Source& b, std::byte* scratch) {
  const Kernels& kernels = *s.kernels;
  const Source packed = Panels(kernels, scratch, s.k);
  ForEach(s, DivideUp(s.n, s.block_columns), [&](int worker, int64_t block) {
    const int64_t first = block * s.block_columns;
    ConvertB(kernels, b, {first, std::min(s.block_columns, s.n - first)}, {0, s.k},
             kernels.Flips(b.dtype), scratch + kernels.PanelCount(first) * packed.panel_stride,
             packed.panel_stride, WorkerBuffers(s, scratch, worker) + s.a_bytes + s.b_bytes);
  });
  return packed;
}

// Whether the calling thread's last product had the same B, and so has left it in the cache.
bool IsWarm(const Schedule& s, Locate locate) {
  static constinit thread_local const void* last = nullptr;
  const void* b = nullptr;
  if (s.batches == 1 && !s.swapped) b = s.b.packed() ? s.b.data : locate(0).b;
  return std::exchange(last, b) == b && b != nullptr && s.b_fits_cache;
}

// Runs some batches of a schedule that is `in_place`.
[[gnu::always_inline]] inline void RunBatches(const Schedule& s, std::byte* scratch, int worker,
                                              Span batches, Locate locate,
                                              const Epilogue* epilogue) {
  std::byte* buffer = scratch + worker * s.worker_bytes;
  for (int64_t batch = batches.first; batch < batches.end(); ++batch) {
    Operands operands = locate(batch);
    if (s.swapped) std::swap(operands.a, operands.b);
    std::byte* sums =
        epilogue != nullptr ? buffer + s.b_bytes : static_cast<std::byte*>(operands.c);
    RunInPlace(s, operands, buffer, sums, epilogue != nullptr ? s.sums_stride : s.c_row_stride);
    if (epilogue != nullptr) (*epilogue)({worker, batch, 0, 0, s.m, s.n, sums, s.sums_stride});
  }
}

// Runs every task. Sums go to `epilogue`, else to the gathered rows, else to the caller's output.
[[gnu::noinline]] void RunTasks(const Schedule& s, std::byte* scratch, Locate locate,
                                const Epilogue* epilogue) {
  const Source b = s.pack_b_first ? PackFirst(s, Located(s.b, locate(0).b, scratch), scratch) : s.b;
  // Streaming is twice as fast with prefetches if B is in memory, and a fifth slower if it is not.
  const bool prefetch_streams = !IsWarm(s, locate) && s.prefetch;
  const int64_t tasks_per_batch = s.row_tasks * s.column_tasks;
  ForEach(s, s.batches * tasks_per_batch, [&](int worker, int64_t item) {
    int64_t batch = item, row = 0, column = 0;
    if (tasks_per_batch > 1) {
      batch = item / tasks_per_batch;
      row = item % tasks_per_batch / s.column_tasks * s.task_rows;
      column = item % s.column_tasks * s.task_columns;
    }
    Operands operands = locate(batch);
    if (s.swapped) std::swap(operands.a, operands.b);
    const Task task = {.schedule = s,
                       .worker = worker,
                       .batch = batch,
                       .rows = {row, std::min(s.task_rows, s.m - row)},
                       .columns = {column, std::min(s.task_columns, s.n - column)},
                       .a = Located(s.a, operands.a, scratch),
                       .b = Located(b, operands.b, scratch),
                       .buffers = WorkerBuffers(s, scratch, worker),
                       .epilogue = epilogue,
                       .c = s.gather_rows ? scratch + s.packed_b_bytes + batch * s.m * s.sums_stride
                                          : static_cast<std::byte*>(operands.c),
                       .c_stride = s.gather_rows ? s.sums_stride : s.c_row_stride};
    s.variant == Variant::kStreaming ? RunStreams(task, prefetch_streams) : RunTiles(task);
  });
}

void RunSchedule(const Schedule& s, std::byte* scratch, Locate locate, const Epilogue* epilogue) {
  if (!s.in_place) return RunTasks(s, scratch, locate, epilogue);
  if (s.workers == 1) return RunBatches(s, scratch, 0, {0, s.batches}, locate, epilogue);
  const int64_t each = DivideUp(s.batches, kGroupsPerWorker * s.workers);
  ForEach(s, DivideUp(s.batches, each), [&](int worker, int64_t group) {
    const Span batches = {group * each, std::min(each, s.batches - group * each)};
    RunBatches(s, scratch, worker, batches, locate, epilogue);
  });
}

// Runs a transposed schedule, turning each block back into rows of C. They go to `epilogue`, or if
// that is null to the caller's output.
void RunTransposed(const Schedule& s, std::byte* scratch, Locate locate, const Epilogue* epilogue) {
  const int64_t word_bytes = s.kernels->word_bytes;
  const int64_t stride = epilogue != nullptr ? s.epilogue_rows * word_bytes : s.c_row_stride;
  const auto turn = [&](const Block& block) {
    std::byte* to = epilogue != nullptr
                        ? WorkerBuffers(s, scratch, block.worker + 1) - s.transpose_bytes
                        : static_cast<std::byte*>(locate(block.batch).c) +
                              block.first_column * stride + block.first_row * word_bytes;
    s.kernels->transpose(block.sums, block.row_stride, block.rows, block.columns, to, stride);
    if (epilogue == nullptr) return;
    (*epilogue)({block.worker, block.batch, block.first_column, block.first_row, block.columns,
                 block.rows, to, stride});
  };
  const Epilogue turn_back = turn;
  RunSchedule(s, scratch, locate, &turn_back);
}

}  // namespace

Status FindVariant(std::string_view name, std::optional<Variant>& variant) {
  variant.reset();
  if (name.empty()) return {};
  std::string known;
  for (size_t i = 0; i < kVariantNames.size(); ++i) {
    if (name == kVariantNames[i]) {
      variant = static_cast<Variant>(i);
      return {};
    }
    known.append(i == 0 ? "" : ", ").append(kVariantNames[i]);
  }
  return Error(StatusCode::kNotFound, "a matrix product has no variant '", name, "'; it has ",
               known);
}

Status Gemm::Prepare(const Problem& problem, const Target& target, const Options& options) {
  if (!ValidSizes(problem.m, problem.n, problem.k, problem.batches)) {
    return Error(StatusCode::kInvalidValue,
                 "a matrix product's sizes must be at least 0 and below 2^40, with fewer than 2^60 "
                 "results; got M = ",
                 problem.m, ", N = ", problem.n, ", K = ", problem.k, " and ", problem.batches,
                 " batches");
  }
  const PackedMatrix* packed = problem.packed_b;
  if (packed != nullptr && (packed->k() != problem.k || packed->n() != problem.n)) {
    return Error(StatusCode::kInvalidValue, "the packed matrix has K = ", packed->k(),
                 " and N = ", packed->n(), ", but the product has K = ", problem.k,
                 " and N = ", problem.n);
  }

  Plan(problem, target, options.variant, options.executor, schedule_);
  return Reserve();
}

void Gemm::Run(Locate locate, Epilogue epilogue) const {
  const Schedule& s = schedule_;
  assert(!s.writes_output);
  if (s.transposed) return RunTransposed(s, scratch_.data(), locate, &epilogue);
  RunSchedule(s, scratch_.data(), locate, s.gather_rows ? nullptr : &epilogue);
  if (!s.gather_rows) return;

  std::byte* gathered = scratch_.data() + s.packed_b_bytes;
  const int64_t rows = std::min(s.epilogue_rows, DivideUp(s.m, s.workers));
  const int64_t bands = DivideUp(s.m, rows);
  ForEach(s, s.batches * bands, [&](int worker, int64_t item) {
    const int64_t batch = item / bands;
    const int64_t row = item % bands * rows;
    epilogue({worker, batch, row, 0, std::min(rows, s.m - row), s.n,
              gathered + (batch * s.m + row) * s.sums_stride, s.sums_stride});
  });
}

void Gemm::Run(Locate locate) const {
  const Schedule& s = schedule_;
  assert(s.writes_output);
  (s.transposed ? RunTransposed : RunSchedule)(s, scratch_.data(), locate, nullptr);
}

}  // namespace lanewise::gemm
