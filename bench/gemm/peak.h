#pragma once

#include "runtime/dtype.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// Runs the multiply-add instruction for operands of type `a` for a moment, on registers alone, and
// returns how many operations (two for each product) that was.
double RunArithmetic(const Target& target, DType a);

}  // namespace lanewise::gemm
