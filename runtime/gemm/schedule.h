// How one problem is cut into tasks and blocks. Internal to the engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/dtype.h"
#include "runtime/executor.h"
#include "runtime/gemm/source.h"
#include "runtime/gemm/types.h"
#include "runtime/target.h"

namespace lanewise::gemm {

struct Kernels;

// A task is a range of rows by a range of columns of one batch, over all of K. Nothing that depends
// on the number of workers changes the order in which an element's products are added.
struct Schedule {
  int64_t m, n, k, batches;
  Source a, b;         // Only a PackedMatrix has its data yet.
  Delivery delivery;   // Of the tasks, which may differ from the caller's.
  bool writes_output;  // The caller needs no epilogue.
  int64_t c_row_stride;
  DType sum_type;
  const Kernels* kernels;
  Variant variant;
  Executor* executor;  // Set if there are several workers.
  int workers;

  // Of these, a schedule that is `in_place` has only the last two.
  int64_t block_depth;    // Products summed on their own before they join the total.
  int64_t a_depth;        // How much of K is converted at once in A: whole blocks.
  int64_t block_columns;  // A multiple of the panel's width.
  int64_t task_rows, task_columns;
  int64_t row_tasks, column_tasks;
  int64_t epilogue_rows, epilogue_columns;

  bool in_place;      // Each batch is one block that needs no conversion, and so no tasks.
  bool swapped;       // M and N, and A and B, have traded places, which gives C's transpose.
  bool transposed;    // And that must be turned back, as it is not a column that lies like a row.
  bool prefetch;      // Of B.
  bool b_fits_cache;  // So the product that has just read it has left it there.
  bool pack_b_first;  // All of B is packed before the tasks start, as several of them read it.
  bool gather_rows;   // Whole rows are too few to share out, so tasks fill them together.
  bool keep_sums;     // A task's rows are unfinished between blocks, so each needs its own place.

  // Scratch memory: what the workers share, then each one's buffers in this order.
  int64_t packed_b_bytes, gathered_bytes;
  int64_t a_bytes, b_bytes, staging_bytes, sums_bytes, transpose_bytes;
  int64_t a_stride, sums_stride;

  int64_t worker_bytes, total_bytes;

  // Whether tasks leave their sums at Operands::c.
  bool direct() const { return delivery == Delivery::kDirect || delivery == Delivery::kRounded; }
};

// Whether sizes are at least 0, and small enough to count with.
inline bool ValidSizes(int64_t m, int64_t n, int64_t k, int64_t batches) {
  int64_t count = 0;
  return (m | n | k | batches) >> 40 == 0 && !__builtin_mul_overflow(8 * batches, m, &count) &&
         !__builtin_mul_overflow(count, n, &count);
}

// Makes the schedule for a problem of valid sizes. A null `executor` means the default one.
void Plan(const Problem& problem, const Target& target, std::optional<Variant> variant,
          Executor* executor, Schedule& schedule);

}  // namespace lanewise::gemm
