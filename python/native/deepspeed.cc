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
Status ReadLooseScalar(nb::handle object, DType wanted, Argument& scalar) {
  if (wanted == DType::kBool) return ReadScalar(nb::bool_(object), wanted, scalar);
  const bool is_float = PyFloat_Check(object.ptr());
  if (is_float && wanted == DType::kI64) return ReadScalar(nb::int_(object), wanted, scalar);
  if (is_float || PyLong_Check(object.ptr()) || !nb::hasattr(object, "item")) {
    return ReadScalar(object, wanted, scalar);
  }
  const nb::object item = object.attr("item")();
  return item.type().is(object.type()) ? ReadScalar(item, wanted, scalar)
                                       : ReadLooseScalar(item, wanted, scalar);
}

int64_t Elements(const Operand& operand) {
  int64_t count = 1;
  for (int i = 0; i < operand.rank; ++i) count *= operand.shape[i];
  return count;
}

// DeepSpeed passes a parameter's `data`, of which autograd knows nothing, and asking PyTorch about
// each tensor would cost more than a small step. So unless the weights `are_watched`, a dense
// tensor is only memory. A lazily negated one, the imaginary part of a conjugate, has gaps or one
// element.
Status Read(nb::handle object, bool are_watched, Operand& operand) {
  operand.kind = ArrayKind::kTorch;
  if (!are_watched && TryReadTensorMemory(object, operand) && Elements(operand) > 1 &&
      FootprintOf(operand.array()).is_dense) {
    return {};
  }
  TorchModes modes;
  return ReadArray(IsTensor(object) ? object.attr("detach")() : object, modes, operand);
}

// The ops also see only runs of elements, so an evenly spaced tensor may stand for one of another
// shape.
void ShapeLike(const Operand& model, Operand& operand) {
  const auto shape = [](const Operand& of) { return std::span(of.shape).first(of.rank); };
  if (std::ranges::equal(shape(operand), shape(model)) || Elements(operand) != Elements(model) ||
      (operand.rank != 1 && !FootprintOf(operand.array()).is_dense)) {
    return;
  }
  int64_t stride = operand.rank == 1 ? operand.strides[0] : SizeOf(operand.dtype);
  operand.rank = model.rank;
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
  const bool are_watched = IsTensor(objects[0]) && RequiresGrad(objects[0]);
  for (size_t i = 0; i < count; ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const nb::handle object = objects[i];
    if (!parameter.is_array()) {
      const DType wanted = kernel.instances[0].dtypes[i];
      LANEWISE_RETURN_IF_ERROR(Blame(kernel, i, ReadLooseScalar(object, wanted, arguments[i])));
      continue;
    }
    LANEWISE_RETURN_IF_ERROR(Blame(kernel, i, Read(object, are_watched, operands[i])));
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
    if (count == 0) Raise(Error(StatusCode::kInvalidType, "the kernel is missing"));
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
