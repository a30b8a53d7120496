#include "python/native/operand.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "python/native/dlpack.h"
#include "python/native/numpy.h"
#include "python/native/packed.h"
#include "python/native/torch.h"
#include "runtime/scalar.h"

namespace lanewise::python {
namespace {

using enum StatusCode;

// The general way: lanewise/_arrays.py gives a NumPy view or a DLPack capsule, or says why not.
Status ReadExported(nb::handle object, Operand& operand) {
  static constinit Imported export_array("lanewise._arrays", "export");
  try {
    operand.owner = (*export_array)(object);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
    return Error(error.matches(PyExc_TypeError) ? kInvalidType : kInvalidValue,
                 nb::str(error.value()).c_str());
  }
  if (IsNumPyArray(operand.owner)) return ReadNumPy(operand.owner, operand);
  return ReadCapsule(operand.owner, operand);
}

Status ReadInteger(nb::handle object, DType wanted, Argument& scalar) {
  int overflow = 0;
  scalar = int64_t{PyLong_AsLongLongAndOverflow(object.ptr(), &overflow)};
  if (overflow == 0) return {};
  if (wanted != DType::kF64) return Error(kInvalidValue, "does not fit in 64 bits");
  scalar = PyLong_AsDouble(object.ptr());
  if (PyErr_Occurred() == nullptr) return {};
  PyErr_Clear();
  return Error(kInvalidValue, "is too large for a float");
}

Argument OnlyElement(const Operand& operand) {
  return VisitType(operand.dtype, [&]<class T>(T element) -> Argument {
    std::memcpy(&element, operand.data, sizeof(T));
    if constexpr (std::is_same_v<T, bool>) {
      return element;
    } else if constexpr (std::is_integral_v<T>) {
      return int64_t{element};
    } else {
      return double{Scalars::Widen(element)};
    }
  });
}

}  // namespace

void Operand::Describe(const Array& array) {
  dtype = array.dtype;
  writable = array.writable;
  rank = array.rank;
  data = array.data;
  packed = array.packed;
  std::copy_n(array.shape, rank, shape.begin());
  std::copy_n(array.strides, rank, strides.begin());
}

Status ReadArray(nb::handle object, TorchModes& modes, Operand& operand) {
  operand.object = nb::borrow(object);
  if (IsPlainNumPyArray(object)) {
    operand.kind = ArrayKind::kNumPy;
    return ReadNumPy(object, operand);
  }
  if (TryReadTensor(object, modes, operand)) {
    operand.kind = ArrayKind::kTorch;
    return {};
  }
  if (TryReadPacked(object, operand)) {
    operand.kind = ArrayKind::kValue;
    return {};
  }
  if (IsTensor(object)) {
    operand.kind = ArrayKind::kTorch;
  } else {
    operand.kind = IsNumPyScalar(object) ? ArrayKind::kValue : ArrayKind::kOther;
  }
  return ReadExported(object, operand);
}

Status ReadScalar(nb::handle object, DType wanted, Argument& scalar) {
  if (PyFloat_CheckExact(object.ptr())) {
    scalar = PyFloat_AsDouble(object.ptr());
    return {};
  }
  if (PyBool_Check(object.ptr())) {
    scalar = object.ptr() == Py_True;
    return {};
  }
  if (PyLong_Check(object.ptr())) return ReadInteger(object, wanted, scalar);

  static constinit Imported plain_number("lanewise._arrays", "plain_number");
  if (const nb::object number = (*plain_number)(object); !number.is_none()) {
    return ReadScalar(number, wanted, scalar);
  }
  Operand operand;
  TorchModes modes;
  Status status = ReadArray(object, modes, operand);
  if (status.code() == kInvalidValue) return status;
  if (!status.ok() || operand.rank != 0 || operand.data == nullptr) {
    const char* kind =
        wanted == DType::kF64 ? "a float" : (wanted == DType::kI64 ? "an int" : "a bool");
    return Error(kInvalidType, "must be ", kind, "; got ", TypeName(object));
  }
  scalar = OnlyElement(operand);
  return {};
}

Status Allocate(const Operand* leader, DType dtype, const Shape& shape, TorchModes& modes,
                Operand& operand) {
  if (leader != nullptr && leader->kind == ArrayKind::kTorch) {
    return AllocateTensor(*leader, dtype, shape, modes, operand);
  }
  return ReadArray(NewNumPyArray(dtype, shape), modes, operand);
}

}  // namespace lanewise::python
