#include "python/native/dlpack.h"

#include <array>
#include <cstdint>

#include "runtime/c/tensor.h"

namespace lanewise::python {
namespace {

using enum StatusCode;

template <class Managed>
const Managed* Unwrap(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<const Managed*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

}  // namespace

Status ReadDLTensor(const DLTensor& tensor, bool writable, Operand& operand) {
  std::array<int64_t, kMaxRank> strides;
  Array array = {};
  LANEWISE_RETURN_IF_ERROR(ReadTensor(tensor, writable, strides, array));
  operand.Describe(array);
  return {};
}

Status ReadCapsule(nb::handle capsule, Operand& operand) {
  if (const auto* managed = Unwrap<DLManagedTensor>(capsule, "dltensor")) {
    // Before version 1, producers had to refuse read-only arrays.
    return ReadDLTensor(managed->dl_tensor, /*writable=*/true, operand);
  }
  const auto* managed = Unwrap<DLManagedTensorVersioned>(capsule, "dltensor_versioned");
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    return Error(kInvalidType, "did not give a capsule of DLPack 0 or 1 from __dlpack__");
  }
  const bool writable =
      (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
  return ReadDLTensor(managed->dl_tensor, writable, operand);
}

}  // namespace lanewise::python
