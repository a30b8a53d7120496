// Calls a kernel by the rules of DeepSpeed's extension modules, for lanewise/deepspeed.py.
#pragma once

#include "python/native/interpreter.h"

namespace lanewise::python {

// Adds `like_deepspeed` and `adam_update_for`.
void DefineDeepSpeed(nb::module_& module);

}  // namespace lanewise::python
