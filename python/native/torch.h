// PyTorch's tensors. Nothing here links to PyTorch, or imports it before the caller has.
#pragma once

#include <optional>

#include "python/native/openmp.h"
#include "python/native/operand.h"

namespace lanewise::python {

bool IsTensor(nb::handle object);

// Reads an ordinary tensor quickly. lanewise/_torch.py judges those for which this returns false.
bool TryReadTensor(nb::handle tensor, Operand& operand);

Status AllocateTensor(DType dtype, const Shape& shape, Operand& operand);

// PyTorch's own threads, if it has several. Call it only once IsTensor has been true.
std::optional<OpenMpExecutor> TorchThreads();

void BumpVersion(nb::handle tensor);

}  // namespace lanewise::python
