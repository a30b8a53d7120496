// Computes one task: a range of rows by a range of columns of one batch. Internal to the engine.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/gemm/schedule.h"
#include "runtime/gemm/source.h"
#include "runtime/gemm/types.h"

namespace lanewise::gemm {

struct Task {
  const Schedule& schedule;
  int worker;
  int64_t batch;
  Span rows;
  Span columns;
  Source a;
  Source b;
  std::byte* buffers;  // The worker's share of the scratch memory.

  // Sums go either to `epilogue`, or if that is null to `c`, which is the batch's element (0, 0).
  const Epilogue* epilogue;
  std::byte* c;
  int64_t c_stride;
};

// The variants "packed" and "small".
void RunTiles(const Task& task);

// One batch of a schedule that is `in_place`. `buffer` has Schedule::b_bytes.
void RunInPlace(const Schedule& schedule, const Operands& operands, std::byte* buffer,
                std::byte* sums, int64_t sums_stride);

// The variant "streaming".
void RunStreams(const Task& task, bool prefetch);

}  // namespace lanewise::gemm
