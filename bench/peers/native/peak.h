// The yardstick for kernels with much arithmetic: independent instructions on registers.
#pragma once

#include <cstdint>

namespace lanewise::peers {

// Does `count` f32 divisions or multiply-adds in vectors of the default target, in `tasks` parts.
void RunAtPeak(bool divides, int64_t count, int tasks);

}  // namespace lanewise::peers
