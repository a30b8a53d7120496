#include "python/native/dlpack.h"

#include <array>
#include <cstddef>

namespace lanewise::python {
namespace {

using enum StatusCode;

// By DType.
constexpr std::array<DLDataTypeCode, kDTypeCount> kCodes = {kDLFloat, kDLFloat, kDLFloat, kDLBfloat,
                                                            kDLInt,   kDLInt,   kDLInt,   kDLInt,
                                                            kDLUInt,  kDLUInt,  kDLBool};

Status ReadType(DLDataType type, DType& dtype) {
  for (size_t i = 0; i < kDTypeCount; ++i) {
    dtype = static_cast<DType>(i);
    if (type.code == kCodes[i] && type.bits == 8 * SizeOf(dtype) && type.lanes == 1) return {};
  }
  if (type.code == kDLUInt) return UnsupportedType("uint", int{type.bits});
  if (type.code == kDLComplex) return UnsupportedType("complex", int{type.bits});
  return UnsupportedType("(DLPack code ", int{type.code}, ", ", int{type.bits}, " bits)");
}

template <class Managed>
const Managed* Unwrap(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<const Managed*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

}  // namespace

Status ReadDLTensor(const DLTensor& tensor, Operand& operand) {
  const DLDeviceType device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    return Error(kInvalidValue, "is on DLPack device type ", int{device}, "; expected the CPU");
  }
  LANEWISE_RETURN_IF_ERROR(ReadType(tensor.dtype, operand.dtype));
  LANEWISE_RETURN_IF_ERROR(CheckRank(tensor.ndim));
  operand.rank = tensor.ndim;
  operand.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  int64_t dense = 1;
  for (int i = tensor.ndim - 1; i >= 0; --i) {
    const int64_t stride = tensor.shape[i] <= 1 ? 1 : (tensor.strides ? tensor.strides[i] : dense);
    operand.shape[i] = tensor.shape[i];
    if (__builtin_mul_overflow(stride, SizeOf(operand.dtype), &operand.strides[i]) ||
        __builtin_mul_overflow(dense, tensor.shape[i], &dense)) {
      return Error(kInvalidValue, "is too large: its sizes or strides overflow");
    }
  }
  return {};
}

Status ReadCapsule(nb::handle capsule, Operand& operand) {
  if (const auto* managed = Unwrap<DLManagedTensor>(capsule, "dltensor")) {
    operand.writable = true;  // Before version 1, producers had to refuse read-only arrays.
    return ReadDLTensor(managed->dl_tensor, operand);
  }
  const auto* managed = Unwrap<DLManagedTensorVersioned>(capsule, "dltensor_versioned");
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    return Error(kInvalidType, "did not give a capsule of DLPack 0 or 1 from __dlpack__");
  }
  operand.writable =
      (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
  return ReadDLTensor(managed->dl_tensor, operand);
}

}  // namespace lanewise::python
