// A short cut for the commonest small calls, where scheduling would cost more than the work.
#pragma once

#include "runtime/driver/context.h"
#include "runtime/program.h"

namespace lanewise {

// Whether the stage's arrays are contiguous and make one small tile.
bool IsOneTile(const Context& context, const Stage& stage);

// Runs `stage` and returns true if it is. The bits are those that a Schedule would give.
bool RunAsOneTile(const Context& context, const Stage& stage);

}  // namespace lanewise
