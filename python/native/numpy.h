// NumPy's arrays, through its C API.
#pragma once

#include "python/native/operand.h"

namespace lanewise::python {

// Must come before the rest.
void ImportNumPy();

bool IsPlainNumPyArray(nb::handle object);  // Of no subclass.
bool IsNumPyArray(nb::handle object);
bool IsNumPyScalar(nb::handle object);

Status ReadNumPy(nb::handle array, Operand& operand);

// From NumPy's allocator, which asks for huge pages where they pay.
nb::object NewNumPyArray(DType dtype, const Shape& shape);

}  // namespace lanewise::python
