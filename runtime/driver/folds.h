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

// In these, `dtype` is that of the fold's partial slot.

// Completes the state of a chunk whose pass has just run. `first` is its position in the row.
void FinishChunk(const Target& target, const Fold& fold, DType dtype, const Tile& tile, bool across,
                 int64_t first);

// Combines the state of the chunks that come `later` in the rows with that of the `earlier` ones.
void MergeChunks(const Fold& fold, DType dtype, int64_t rows, FoldState earlier, FoldState later);

// Makes the results of whole rows.
void FinishRows(const Fold& fold, DType dtype, int64_t rows, FoldState state);

}  // namespace lanewise
