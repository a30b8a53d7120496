// The yardstick for arrays beyond the cache: loops that move a kernel's bytes and compute nothing.
#pragma once

#include <array>
#include <cstdint>

#include "harness/workload.h"
#include "runtime/executor.h"

namespace lanewise::bench {

struct StreamStyle {
  bool prefetch;
  bool bypass_cache;  // Writes `Out` arrays with non-temporal stores.
};

inline constexpr auto kStreamStyles =
    std::to_array<StreamStyle>({{false, false}, {true, false}, {false, true}, {true, true}});

// Reads each input and writes each output of a contiguous workload once, all side by side, on the
// best target. Leaves `InOut` arrays as they were.
void Stream(const harness::Workload& workload, StreamStyle style, Executor& executor);

}  // namespace lanewise::bench
