// Arrays that DLPack describes.
#pragma once

#include "dlpack/dlpack.h"
#include "python/native/operand.h"

namespace lanewise::python {

Status ReadDLTensor(const DLTensor& tensor, bool writable, Operand& operand);

// Borrows from the result of `__dlpack__`, whose destructor then releases the tensor.
Status ReadCapsule(nb::handle capsule, Operand& operand);

}  // namespace lanewise::python
