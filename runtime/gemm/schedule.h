// How one problem is cut into tasks and blocks. Internal to the engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/dtype.h"
#include "runtime/executor.h"
#include "runtime/gemm/source.h"
#include "runtime/gemm/types.h"

namespace lanewise::gemm {

struct Kernels;

// A task is a range of rows by a range of columns of one batch, over all of K. Nothing that depends
// on the number of workers changes the order in which an element's products are added.
struct Schedule {
  int64_t m, n, k, batches;
  Source a, b;  // Only a packed B has its data yet.
  Delivery delivery;
  int64_t c_row_stride;
  DType sum_type;
  const Kernels* kernels;
  Variant variant;
  Executor* executor;  // Set if there are several workers.
  int workers;

  int64_t block_depth;    // Products summed on their own before they join the total.
  int64_t block_columns;  // A multiple of the panel's width.
  int64_t task_rows, task_columns;
  int64_t row_tasks, column_tasks;
  int64_t epilogue_rows, epilogue_columns;

  bool pack_b_first;  // All of B is packed before the tasks start, as several of them read it.
  bool gather_rows;   // Whole rows are too few to share out, so tasks fill them together.
  bool keep_sums;     // A task's rows are unfinished between blocks, so each needs its own place.

  // Scratch memory: what the workers share, then each one's buffers in this order.
  int64_t packed_b_bytes, gathered_bytes;
  int64_t a_bytes, b_bytes, staging_bytes, sums_bytes;
  int64_t a_stride, sums_stride;

  int64_t worker_bytes() const { return a_bytes + b_bytes + staging_bytes + sums_bytes; }
  int64_t bytes() const { return packed_b_bytes + gathered_bytes + workers * worker_bytes(); }
};

// Fills in `schedule` from `variant` on, given the fields before it.
void Plan(Schedule& schedule, bool shared_b, std::optional<Variant> variant, Executor* executor);

}  // namespace lanewise::gemm
