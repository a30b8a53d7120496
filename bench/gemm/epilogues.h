// Epilogues like those that the generator emits, so that the engine can be timed on its own.
#pragma once

#include <cstdint>

#include "runtime/gemm/types.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// Each writes a block of f32 sums, a whole number of vectors wide, to its place in `c`.
void Gelu(const Target& target, const Block& block, float* c, int64_t n);
void Softmax(const Target& target, const Block& block, float* c, int64_t n);

}  // namespace lanewise::gemm
