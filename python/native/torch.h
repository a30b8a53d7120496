// PyTorch's tensors. Nothing here links to PyTorch, or imports it before the caller has.
#pragma once

#include <optional>
#include <span>

#include "python/native/openmp.h"
#include "python/native/operand.h"

namespace lanewise::python {

bool IsTensor(nb::handle object);

bool RequiresGrad(nb::handle tensor);

// Reads an ordinary tensor quickly. lanewise/_torch.py judges those for which this returns false.
bool TryReadTensor(nb::handle object, TorchModes& modes, Operand& operand);

// Finds the memory of an object whose class is Tensor itself, and asks PyTorch nothing else.
bool TryReadTensorMemory(nb::handle object, Operand& operand);

// For new memory: PyTorch's allocator leaves a large tensor to fault in by small pages.
void AskForHugePages(void* data, int64_t bytes);

// `leader` is a tensor of the same call.
Status AllocateTensor(const Operand& leader, DType dtype, const Shape& shape, TorchModes& modes,
                      Operand& operand);

// In points of a kernel's index space. A call this small hardly ever uses threads.
inline constexpr int64_t kHostThreadsAbove = 1 << 12;

// Call these two only once IsTensor has been true.
int TorchThreadCount();
// PyTorch's own threads, if it has several.
std::optional<OpenMpExecutor> TorchThreads();

// Call this for the tensors that kernels have changed, so that autograd knows.
void BumpVersions(std::span<PyObject* const> tensors);

}  // namespace lanewise::python
