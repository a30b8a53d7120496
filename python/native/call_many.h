// One call from Python for many tensors.
#pragma once

#include "python/native/interpreter.h"

namespace lanewise::python {

// Adds `call_many` and the type `OpenMp`, which lanewise/_core.pyi describes.
void DefineCallMany(nb::module_& module);

}  // namespace lanewise::python
