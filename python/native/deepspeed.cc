#include "python/native/deepspeed.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "python/native/arguments.h"
#include "python/native/operand.h"
#include "python/native/torch.h"
#include "runtime/call.h"
#include "runtime/executor.h"
#include "runtime/footprint.h"

namespace lanewise::python {
namespace {

// A checkpoint or a configuration may hold a scalar as a tensor, or as a number of another kind.
Argument Coerced(nb::handle object, DType wanted) {
  if (wanted == DType::kBool) return static_cast<bool>(nb::bool_(object));
  if (wanted == DType::kI64) return nb::cast<int64_t>(nb::int_(object));
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AsDouble(object.ptr());
  return nb::cast<double>(nb::float_(object));
}

int64_t Elements(const Operand& operand) {
  int64_t count = 1;
  for (int i = 0; i < operand.rank; ++i) count *= operand.shape[i];
  return count;
}

// DeepSpeed's ops take no notice of autograd, and it passes them a parameter's `data`, whose
// version is its own. So such a tensor is only memory, and asking PyTorch about it would cost more
// than a small step. A lazily negated one, the imaginary part of a conjugate, has gaps or one
// element.
Status Read(nb::handle object, Operand& operand) {
  operand.kind = ArrayKind::kTorch;
  if (TryReadTensorMemory(object, operand) && Elements(operand) > 1 &&
      FootprintOf(operand.array()).is_dense) {
    return {};
  }
  TorchModes modes;
  return ReadArray(IsTensor(object) ? object.attr("detach")() : object, modes, operand);
}

// The ops also see only runs of elements, so a contiguous tensor may stand for one of another
// shape.
void ShapeLike(const Operand& model, Operand& operand) {
  const auto shape = [](const Operand& of) { return std::span(of.shape).first(of.rank); };
  if (std::ranges::equal(shape(operand), shape(model)) || Elements(operand) != Elements(model) ||
      !FootprintOf(operand.array()).is_dense) {
    return;
  }
  operand.rank = model.rank;
  int64_t stride = SizeOf(operand.dtype);
  for (int i = model.rank - 1; i >= 0; stride *= model.shape[i--]) {
    operand.shape[i] = model.shape[i];
    operand.strides[i] = stride;
  }
}

// The kernel's first parameter is an array.
Status Run(const Kernel& kernel, std::span<PyObject* const> objects) {
  const size_t count = objects.size();
  if (count == 0 || count > kernel.parameters.size()) {
    return Error(StatusCode::kInvalidType, kernel.name, ": cannot take ", count, " arguments");
  }
  PerParameter<Argument> arguments(count);
  PerParameter<Operand> operands(count);
  std::array<PyObject*, kMaxParameters> written;
  size_t written_count = 0;
  for (size_t i = 0; i < count; ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const nb::handle object = objects[i];
    if (!parameter.is_array()) {
      arguments[i] = Coerced(object, kernel.instances[0].dtypes[i]);
      continue;
    }
    LANEWISE_RETURN_IF_ERROR(Blame(kernel, i, Read(object, operands[i])));
    ShapeLike(operands[0], operands[i]);
    arguments[i] = operands[i].array();
    if (parameter.is_written() && operands[i].object.is_valid() && IsTensor(object)) {
      written[written_count++] = object.ptr();
    }
  }

  // Where PyTorch is held to one thread, so are DeepSpeed's ops.
  const int64_t elements = Elements(operands[0]);
  const bool is_large = elements > kHostThreadsAbove && operands[0].kind == ArrayKind::kTorch;
  SerialExecutor alone;
  std::optional<OpenMpExecutor> hosted = is_large ? TorchThreads() : std::nullopt;
  Options options = {.target = ChosenTarget(), .executor = &alone};
  if (hosted) {
    options.executor = &*hosted;
  } else if (is_large && TorchThreadCount() > 1) {
    options.executor = nullptr;
  }
  {
    std::optional<nb::gil_scoped_release> released;
    if (elements >= kReleaseGilFrom) released.emplace();
    LANEWISE_RETURN_IF_ERROR(Call(kernel, arguments.span(), options));
  }
  BumpVersions(std::span(written).first(written_count));
  return {};
}

// nanobind would first copy so many arguments into a tuple.
PyObject* CallLikeDeepSpeed(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  return Translated([&] {
    RaiseIfError(
        Run(nb::cast<const Kernel&>(nb::handle(objects[0])), {objects + 1, objects + count}));
    return nb::int_(0);
  });
}

}  // namespace

void DefineDeepSpeed(nb::module_& module) {
  static std::array<PyMethodDef, 2> functions = {{
      {"call_like_deepspeed",
       reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(CallLikeDeepSpeed)), METH_FASTCALL,
       nullptr},
  }};
  if (PyModule_AddFunctions(module.ptr(), functions.data()) != 0) nb::raise_python_error();
}

}  // namespace lanewise::python
