#include "runtime/c/tensor.h"

#include <algorithm>
#include <cstddef>
#include <limits>

namespace lanewise {
namespace {

using enum StatusCode;

constexpr uint8_t kBoolCode = 6;  // kDLBool, which headers before DLPack 0.8 lack.

// By DType.
constexpr std::array<uint8_t, kDTypeCount> kCodes = {kDLFloat, kDLFloat, kDLFloat, kDLBfloat,
                                                     kDLInt,   kDLInt,   kDLInt,   kDLInt,
                                                     kDLUInt,  kDLUInt,  kBoolCode};

Status ReadType(DLDataType type, DType& dtype) {
  if (type.lanes != 1) return Error(kInvalidType, "has ", type.lanes, " lanes; expected 1");
  for (size_t i = 0; i < kDTypeCount; ++i) {
    dtype = static_cast<DType>(i);
    if (type.code == kCodes[i] && type.bits == 8 * SizeOf(dtype)) return {};
  }
  return Error(kInvalidType, "has a type that no kernel takes: DLPack code ", int{type.code},
               " with ", int{type.bits}, " bits");
}

Status ReadStrides(const DLTensor& tensor, DType dtype, std::array<int64_t, kMaxRank>& strides) {
  int64_t contiguous = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    const int64_t size = tensor.shape[axis];
    // Producers leave anything in the stride of an axis that is never stepped along.
    const int64_t stride =
        size > 1 && tensor.strides != nullptr ? tensor.strides[axis] : contiguous;
    if (__builtin_mul_overflow(stride, SizeOf(dtype), &strides[axis]) ||
        __builtin_mul_overflow(contiguous, std::max<int64_t>(size, 1), &contiguous)) {
      return Error(kInvalidValue, "is too large: its sizes or strides overflow");
    }
  }
  return {};
}

}  // namespace

Status ReadTensor(const DLTensor& tensor, bool writable, std::array<int64_t, kMaxRank>& strides,
                  Array& array) {
  const DLDeviceType device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    return Error(kInvalidValue, "is on DLPack device type ", static_cast<int>(device),
                 "; expected the CPU (kDLCPU)");
  }
  DType dtype = {};
  LANEWISE_RETURN_IF_ERROR(ReadType(tensor.dtype, dtype));
  if (tensor.ndim < 0 || tensor.ndim > kMaxRank) {
    return Error(kInvalidValue, "has ", tensor.ndim, " axes; expected 0 to ", kMaxRank);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) return Error(kInvalidValue, "has a null shape");
  LANEWISE_RETURN_IF_ERROR(ReadStrides(tensor, dtype, strides));
  if (tensor.byte_offset > std::numeric_limits<ptrdiff_t>::max()) {
    return Error(kInvalidValue, "has a byte_offset that overflows");
  }
  auto* data = static_cast<std::byte*>(tensor.data);
  array = {.data = data != nullptr ? data + tensor.byte_offset : nullptr,
           .dtype = dtype,
           .writable = writable,
           .rank = tensor.ndim,
           .shape = tensor.shape,
           .strides = strides.data()};
  return {};
}

}  // namespace lanewise
