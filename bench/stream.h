// The yardstick for arrays beyond the cache: loops that move a kernel's bytes and compute nothing.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "harness/workload.h"
#include "runtime/executor.h"

namespace lanewise::bench {

inline constexpr int64_t kLineWords = 16;

struct StreamStyle {
  bool prefetch;
  bool bypass_cache;  // Writes `Out` arrays with non-temporal stores.
};

inline constexpr auto kStreamStyles =
    std::to_array<StreamStyle>({{false, false}, {true, false}, {false, true}, {true, true}});

// An array, aligned to a cache line, of which each step moves `words`: a whole number of lines.
struct Track {
  uint32_t* data;
  int64_t words;
  Role role;
};

void Stream(std::span<const Track> tracks, int64_t steps, int64_t steps_in_task, StreamStyle style,
            Executor& executor);

// Reads each input and writes each output of a contiguous workload once, all side by side, on the
// best target. Leaves `InOut` arrays as they were.
void Stream(const harness::Workload& workload, StreamStyle style, Executor& executor);

}  // namespace lanewise::bench
