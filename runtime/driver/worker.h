// Takes tiles through a stage's steps.
#pragma once

#include <cstddef>

#include "runtime/driver/schedule.h"

namespace lanewise {

// `scratch` has schedule.scratch_bytes().
void RunStage(const Schedule& schedule, std::byte* scratch);

// The same, with memory that it reserves.
Status RunStage(const Schedule& schedule);

}  // namespace lanewise
