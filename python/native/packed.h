// `lanewise.pack`.
#pragma once

#include "python/native/operand.h"

namespace lanewise::python {

// Returns false if `object` is not a result of `pack`.
bool TryReadPacked(nb::handle object, Operand& operand);

void DefinePacked(nb::module_& module);

}  // namespace lanewise::python
