// Products on Intel's matrix unit, AMX. Internal to the engine.
#pragma once

#include <cstdint>

#include "runtime/dtype.h"
#include "runtime/gemm/kernels.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// Packed weights with fewer columns are left to vectors.
inline constexpr int64_t kFewestAmxColumns = 4;

// The kernels that multiply `a` by `b` into f32 or i32 with AMX. Null for types that it lacks, and
// where the target or the system rules it out. Their panels are one vector wide if that holds
// all of B's `columns`.
const Kernels* FindAmxKernels(const Target& target, DType a, DType b, int64_t columns);

}  // namespace lanewise::gemm
