// Vector loops that reducers run over a chunk, after its pass, while it is in cache.
#pragma once

#include <cstdint>

#include "runtime/driver/exact_sum.h"
#include "runtime/dtype.h"
#include "runtime/program.h"
#include "runtime/target.h"

namespace lanewise {

// Sets each row's result to `first` plus the position of its first element that is NaN or equals
// its partial. There is always one.
void FindExtremes(const Target& target, DType dtype, const Fold& fold, const Tile& tile,
                  bool across, int64_t first);

// Adds `count` adjacent floats or doubles to `sum`.
void AddExactly(const Target& target, DType dtype, const void* values, int64_t count,
                ExactSum& sum);

}  // namespace lanewise
