#pragma once

#include <cstddef>

namespace lanewise {

// Adds to the f64 at `total`, which other threads may be adding to with the same `locked`. A
// misaligned total always takes the lock.
void AddToSharedTotal(std::byte* total, double addend, bool locked);

}  // namespace lanewise
