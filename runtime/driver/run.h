// Runs a program whose arguments have been checked.
#pragma once

#include "runtime/driver/binding.h"
#include "runtime/driver/context.h"
#include "runtime/program.h"
#include "runtime/status.h"

namespace lanewise {

// `binding` is the context's; it gains the program's temporaries. Whatever can fail, such as
// getting memory, happens before anything is written.
Status RunProgram(const Context& context, const Program& program, Binding& binding);

}  // namespace lanewise
