// A kernel as a Python callable.
#pragma once

#include "python/native/interpreter.h"

namespace lanewise::python {

// Adds the type `Function`, and `make_function`, which lanewise/_functions.py calls.
void DefineFunction(nb::module_& module);

}  // namespace lanewise::python
