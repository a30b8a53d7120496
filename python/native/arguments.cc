#include "python/native/arguments.h"

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>
#include <variant>

#include "python/native/torch.h"
#include "runtime/call.h"
#include "runtime/scalar.h"

namespace lanewise::python {
namespace {

using enum StatusCode;

bool Has(uint64_t set, size_t number) { return ((set >> number) & 1) != 0; }

bool IsNumber(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) || PyLong_Check(object.ptr());
}

// How well elements of `dtype` hold `number`: 0 if they cannot, and more for wider types.
int64_t Fit(const Argument& number, DType dtype) {
  return VisitType(dtype, [&]<class T>(T) -> int64_t {
    const auto* integer = std::get_if<int64_t>(&number);
    if constexpr (std::is_same_v<T, bool>) {
      return std::holds_alternative<bool>(number) ? 1 : 0;
    } else if constexpr (std::is_integral_v<T>) {
      return integer != nullptr && std::in_range<T>(*integer) ? 8 + sizeof(T) : 0;
    } else {
      return std::holds_alternative<bool>(number) ? 0 : sizeof(T);
    }
  });
}

// Makes `operand` an array of no axes, whose element lives in its unused shape.
void HoldNumber(const Argument& number, DType dtype, Operand& operand) {
  operand.kind = ArrayKind::kValue;
  operand.dtype = dtype;
  operand.writable = false;
  operand.rank = 0;
  operand.data = operand.shape.data();
  VisitType(dtype, [&]<class T>(T element) {
    if constexpr (std::is_same_v<T, bool>) {
      element = std::get<bool>(number);
    } else if (const auto* integer = std::get_if<int64_t>(&number)) {
      element = Scalars::Narrow<T>(*integer);
    } else {
      element = Scalars::Narrow<T>(std::get<double>(number));
    }
    std::memcpy(operand.data, &element, sizeof(T));
  });
}

}  // namespace

Status Arguments::ReadOne(size_t number, nb::handle object) {
  const Parameter& parameter = kernel_.parameters[number];
  if (!object.is_valid() || (parameter.role == Role::kOut && object.is_none())) {
    if (parameter.role == Role::kOut) {
      allocated_ |= uint64_t{1} << number;
    } else if (std::holds_alternative<Omitted>(parameter.fallback)) {
      return Error(kInvalidType, "is missing");
    }
    return {};
  }
  if (!parameter.is_array()) {
    return ReadScalar(object, kernel_.instances[0].dtypes[number], values_[number]);
  }
  const bool names_no_axis = parameter.axes.size() == (parameter.has_leading() ? 1 : 0);
  if (parameter.role == Role::kIn && names_no_axis && IsNumber(object)) {
    numbers_ |= uint64_t{1} << number;
    return ReadScalar(object, DType::kF64, values_[number]);
  }
  LANEWISE_RETURN_IF_ERROR(ReadArray(object, modes_, operands_[number]));
  values_[number] = operands_[number].array();
  return {};
}

Status Arguments::Read(std::span<const nb::handle> objects) {
  for (size_t i = 0; i < objects.size(); ++i) {
    if (const Status status = ReadOne(i, objects[i]); !status.ok())
      return Blame(kernel_, i, status);
  }
  return {};
}

// A number takes the type that holds it best, among those that the other arguments leave open.
Status Arguments::ReadNumbers(std::optional<DType> out_dtype) {
  const size_t count = kernel_.parameters.size();
  const auto agreement = [&](const Instance& instance) {
    int score = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto* array = std::get_if<Array>(&values_[i]);
      if (array != nullptr && array->dtype != instance.dtypes[i]) return 0;
      if (Has(allocated_, i) && instance.dtypes[i] == out_dtype) ++score;
    }
    return 1 + score;
  };
  for (size_t i = 0; i < count; ++i) {
    if (!Has(numbers_, i)) continue;
    std::pair<int, int64_t> best = {-1, 0};
    DType dtype = DType::kF64;
    for (const Instance& instance : kernel_.instances) {
      const std::pair rank = {agreement(instance), Fit(values_[i], instance.dtypes[i])};
      if (rank > best) std::tie(best, dtype) = std::pair(rank, instance.dtypes[i]);
    }
    if (best.second == 0) {
      return Blame(kernel_, i,
                   Error(kInvalidType, "is a number that ", Name(dtype), " cannot hold"));
    }
    HoldNumber(values_[i], dtype, operands_[i]);
    values_[i] = operands_[i].array();
  }
  return {};
}

Status Arguments::ChooseInstance(std::optional<DType> out_dtype, size_t& number) {
  if (numbers_ != 0) LANEWISE_RETURN_IF_ERROR(ReadNumbers(out_dtype));
  const Instance* instance = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindInstance(kernel_, values(), out_dtype, instance));
  number = instance - kernel_.instances.data();
  return {};
}

// The first array that the caller passed, whose kind the allocated outputs take.
const Operand* Arguments::Leader() const {
  for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
    const Operand& operand = operands_[i];
    if (operand.object.is_valid() && operand.kind != ArrayKind::kValue && !Has(allocated_, i)) {
      return &operand;
    }
  }
  return nullptr;
}

Status Arguments::AllocateOutputs(const Kernel& kernel, const Instance& instance) {
  if (allocated_ == 0) return {};
  const Operand* leader = Leader();
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (!Has(allocated_, i)) continue;
    Shape shape;
    LANEWISE_RETURN_IF_ERROR(InferShape(kernel, values(), i, shape));
    const Status status = Allocate(leader, instance.dtypes[i], shape, modes_, operands_[i]);
    if (!status.ok()) return Blame(kernel_, i, status);
    values_[i] = operands_[i].array();
  }
  return {};
}

bool Arguments::StartsWithTensor() const {
  const Operand* leader = Leader();
  return leader != nullptr && leader->kind == ArrayKind::kTorch;
}

double Arguments::Points() const {
  double points = 1;
  uint64_t seen = 0;
  for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
    const auto* array = std::get_if<Array>(&values_[i]);
    if (array == nullptr) continue;
    // Dimensions and axes line up from the end. Those left over belong to `...`.
    const std::span<const Axis> axes = kernel_.parameters[i].axes;
    const uint64_t seen_before = seen;
    for (size_t back = 1; std::cmp_less_equal(back, array->rank); ++back) {
      const Axis axis = back <= axes.size() ? axes[axes.size() - back] : kLeading;
      if (!Has(seen_before, axis)) points *= static_cast<double>(array->shape[array->rank - back]);
      seen |= uint64_t{1} << axis;
    }
  }
  return points;
}

nb::object Arguments::Result(size_t number) const {
  static constinit Imported adopt("lanewise._arrays", "adopt");
  const Operand* leader = Has(allocated_, number) ? Leader() : nullptr;
  if (leader == nullptr || leader->kind != ArrayKind::kOther) return operands_[number].object;
  return (*adopt)(operands_[number].object, leader->object);
}

nb::object Arguments::Finish() const {
  std::array<PyObject*, kMaxParameters> written_tensors;
  std::array<uint8_t, kMaxParameters> outputs;
  size_t written = 0;
  Py_ssize_t count = 0;
  for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
    const Parameter& parameter = kernel_.parameters[i];
    if (parameter.role == Role::kOut) outputs[count++] = static_cast<uint8_t>(i);
    if (parameter.is_written() && !Has(allocated_, i) && operands_[i].kind == ArrayKind::kTorch) {
      written_tensors[written++] = operands_[i].object.ptr();
    }
  }
  BumpVersions(std::span(written_tensors).first(written));
  if (count <= 1) return count == 0 ? nb::none() : Result(outputs[0]);
  nb::object tuple = nb::steal(PyTuple_New(count));
  if (!tuple.is_valid()) nb::raise_python_error();
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyTuple_SetItem(tuple.ptr(), i, Result(outputs[i]).release().ptr());
  }
  return tuple;
}

}  // namespace lanewise::python
