// A short cut for the commonest small call, where scheduling would cost more than the work.
#pragma once

#include "runtime/driver/context.h"
#include "runtime/program.h"

namespace lanewise {

// Runs `stage` and returns true if it is a short map whose arrays are all contiguous alike.
bool RunAsOneLine(const Context& context, const Stage& stage);

}  // namespace lanewise
