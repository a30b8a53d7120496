#include "python/native/numpy.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarrayobject.h>

#include <array>
#include <optional>
#include <string>

namespace lanewise::python {
namespace {

// By DType. NumPy has no bfloat16 of its own.
constexpr std::array<int, kDTypeCount> kTypeNumbers = {
    NPY_FLOAT64, NPY_FLOAT32, NPY_FLOAT16, NPY_NOTYPE, NPY_INT64, NPY_INT32,
    NPY_INT16,   NPY_INT8,    NPY_UINT16,  NPY_UINT8,  NPY_BOOL};

std::optional<DType> DTypeOf(const PyArray_Descr& descriptor) {
  const int number = descriptor.type_num == NPY_LONGLONG ? NPY_INT64 : descriptor.type_num;
  for (size_t i = 0; i < kDTypeCount; ++i) {
    if (kTypeNumbers[i] == number) return static_cast<DType>(i);
  }
  static constinit const PyTypeObject* bfloat16 = nullptr;
  if (descriptor.typeobj != bfloat16) {
    const nb::object name = nb::getattr(descriptor.typeobj, "__name__");
    if (!PyTypeNum_ISUSERDEF(number) || TextOf(name) != "bfloat16") return std::nullopt;
    bfloat16 = descriptor.typeobj;
  }
  return DType::kBF16;
}

std::string DTypeText(nb::handle array) { return nb::str(nb::getattr(array, "dtype")).c_str(); }

PyArray_Descr* NewDescriptor(DType dtype) {
  if (dtype != DType::kBF16) return PyArray_DescrFromType(kTypeNumbers[static_cast<size_t>(dtype)]);
  static constinit Imported bfloat16("lanewise._arrays", "numpy_bfloat16");
  return reinterpret_cast<PyArray_Descr*>((*bfloat16)().release().ptr());
}

}  // namespace

void ImportNumPy() {
  if (PyArray_ImportNumPyAPI() < 0) nb::raise_python_error();
}

bool IsPlainNumPyArray(nb::handle object) { return PyArray_CheckExact(object.ptr()); }
bool IsNumPyArray(nb::handle object) { return PyArray_Check(object.ptr()); }
bool IsNumPyScalar(nb::handle object) { return PyArray_IsScalar(object.ptr(), Generic); }

Status ReadNumPy(nb::handle array, Operand& operand) {
  auto* source = reinterpret_cast<PyArrayObject*>(array.ptr());
  const std::optional<DType> dtype = DTypeOf(*PyArray_DESCR(source));
  if (!dtype) {
    return Error(StatusCode::kInvalidType, "has type ", DTypeText(array),
                 "; expected f64, f32, f16, bf16, i64, i32, i16, i8, u16, u8 or bool");
  }
  if (PyArray_ISBYTESWAPPED(source)) {
    return Error(StatusCode::kInvalidType, "has type ", DTypeText(array),
                 "; expected this machine's byte order");
  }
  operand.rank = PyArray_NDIM(source);
  if (operand.rank > kMaxRank) {
    return Error(StatusCode::kInvalidValue, "has ", operand.rank, " axes; the limit is ", kMaxRank);
  }
  operand.dtype = *dtype;
  operand.writable = PyArray_ISWRITEABLE(source);
  operand.data = PyArray_DATA(source);
  for (int i = 0; i < operand.rank; ++i) {
    operand.shape[i] = PyArray_DIM(source, i);
    operand.strides[i] = PyArray_STRIDE(source, i);
  }
  return {};
}

nb::object NewNumPyArray(DType dtype, const Shape& shape) {
  std::array<int64_t, kMaxRank> strides;
  for (int i = 0; i < shape.rank; ++i) strides[i] = shape.strides[i] * SizeOf(dtype);
  PyObject* array = PyArray_NewFromDescr(&PyArray_Type, NewDescriptor(dtype), shape.rank,
                                         shape.sizes.data(), strides.data(), nullptr, 0, nullptr);
  if (array == nullptr) nb::raise_python_error();
  return nb::steal(array);
}

}  // namespace lanewise::python
