#pragma once

#include <cstdint>

#include "runtime/dtype.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// Runs the multiply-add instruction for operands of type `a` for a moment, on registers alone, and
// returns how many operations (two for each product) that was.
double RunArithmetic(const Target& target, DType a);

// Loads an array into registers and does nothing with it, on all threads if it is large.
void ReadOnce(const Target& target, const void* data, int64_t bytes);

}  // namespace lanewise::gemm
