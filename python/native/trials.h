// The harness, for `lanewise test` and `lanewise bench`.
#pragma once

#include "python/native/interpreter.h"

namespace lanewise::python {

void DefineTrials(nb::module_& module);

}  // namespace lanewise::python
