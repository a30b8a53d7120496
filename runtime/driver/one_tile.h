// A short cut for the commonest small calls, where scheduling would cost more than the work.
#pragma once

#include "runtime/driver/context.h"
#include "runtime/program.h"

namespace lanewise {

// Runs `stage` and returns true if its arrays are contiguous and make one small tile. The bits are
// those that a Schedule would give.
bool RunAsOneTile(const Context& context, const Stage& stage);

}  // namespace lanewise
