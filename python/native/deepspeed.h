// Calls a kernel by the rules of DeepSpeed's extension modules, for lanewise/deepspeed.py.
#pragma once

#include "python/native/interpreter.h"

namespace lanewise::python {

// Adds `call_like_deepspeed`.
void DefineDeepSpeed(nb::module_& module);

}  // namespace lanewise::python
