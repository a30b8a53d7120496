// Finds where a chunk has its extreme, after its pass, while it is in cache.
#pragma once

#include "runtime/driver/folds.h"
#include "runtime/dtype.h"
#include "runtime/program.h"
#include "runtime/scalar.h"
#include "runtime/target.h"

namespace lanewise {

// Whether a later extreme takes the place of `best`. The first NaN wins, and the first of equals.
template <class T>
bool Displaces(bool greatest, T later, T best) {
  return !Scalars::IsNan(best) && !(greatest ? later <= best : later >= best);
}

// Sets each row's result to the position of the chunk's first element that is NaN or equals its
// partial. It may skip a row whose partial does not displace an earlier one.
void FindExtremes(const Target& target, DType dtype, const Fold& fold, const Chunk& chunk);

}  // namespace lanewise
