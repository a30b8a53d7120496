// Kernels as Python sees them: built in, declared but not yet compiled, or loaded.
#pragma once

#include "python/native/interpreter.h"

namespace lanewise::python {

// Loads a shared object for good, and returns one of its symbols. Raises OSError.
void* LoadSymbol(const nb::bytes& path, const char* name);

void DefineKernels(nb::module_& module);

}  // namespace lanewise::python
