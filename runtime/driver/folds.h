// The driver's part of a reduction: from each chunk's partial results to the row's result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/dtype.h"
#include "runtime/program.h"
#include "runtime/target.h"

namespace lanewise {

// A fold's two slots at one level of the tree. They may be the same memory.
struct FoldState {
  std::byte* partial;
  std::byte* result;
};

// A chunk whose pass has just run.
struct Chunk {
  Tile tile;
  bool across = false;
  int64_t first = 0;                   // Its position in the row.
  const std::byte* earlier = nullptr;  // If not null, the partials of some chunks before it.
};

// Completes the chunk's state.
void FinishChunk(const Target& target, const Stage& stage, const Fold& fold, const Chunk& chunk);

// In these, `dtype` is that of the fold's partial slot.

// Combines the state of the chunks that come `later` in the rows with that of the `earlier` ones.
void MergeChunks(const Fold& fold, DType dtype, int64_t rows, FoldState earlier, FoldState later);

// Makes the results of an exact sum's whole rows.
void RoundExactSums(DType dtype, int64_t rows, FoldState state);

}  // namespace lanewise
