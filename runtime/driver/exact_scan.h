// The vector loops of an exact sum.
#pragma once

#include <cstdint>

#include "runtime/driver/exact_sum.h"
#include "runtime/dtype.h"
#include "runtime/target.h"

namespace lanewise {

// Adds `count` adjacent elements of any float type to `sum`.
void AddExactly(const Target& target, DType dtype, const void* values, int64_t count,
                ExactSum& sum);

}  // namespace lanewise
