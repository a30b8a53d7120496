#include "python/native/deepspeed.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "python/native/arguments.h"
#include "python/native/batch.h"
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
  const bool is_float = PyFloat_CheckExact(object.ptr());
  if (is_float && wanted == DType::kI64) return ReadScalar(nb::int_(object), wanted, scalar);
  if (is_float || PyLong_CheckExact(object.ptr()) || !nb::hasattr(object, "item")) {
    return ReadScalar(object, wanted, scalar);
  }
  const nb::object item = object.attr("item")();
  return item.type().is(object.type()) ? ReadScalar(item, wanted, scalar)
                                       : ReadLooseScalar(item, wanted, scalar);
}

// DeepSpeed passes a parameter's `data`, of which autograd knows nothing, and asking PyTorch about
// each tensor would cost more than a small step. So unless the weights `are_watched`, a dense
// tensor is only memory. A lazily negated one, the imaginary part of a conjugate, has gaps or one
// element.
Status Read(nb::handle object, bool are_watched, Operand& operand) {
  operand.kind = ArrayKind::kTorch;
  if (!are_watched && TryReadTensorMemory(object, operand) && Elements(operand.array()) > 1 &&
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
  if (std::ranges::equal(shape(operand), shape(model)) ||
      Elements(operand.array()) != Elements(model.array()) ||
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

// Where PyTorch is held to one thread, so are DeepSpeed's ops.
Status CallOnHostThreads(const Kernel& kernel, std::span<const Argument> arguments,
                         const Operand& first) {
  const int64_t elements = Elements(first.array());
  SerialExecutor alone;
  Options options = {.target = ChosenTarget(), .executor = &alone};
  std::optional<OpenMpExecutor> hosted;
  if (elements >= 2 * kWorkPerThread && first.kind == ArrayKind::kTorch && TorchThreadCount() > 1) {
    hosted = TorchThreads();
    options.executor = hosted ? &*hosted : &DefaultExecutor();
  }
  std::optional<nb::gil_scoped_release> released;
  if (elements >= kReleaseGilFrom) released.emplace();
  return Call(kernel, arguments, options);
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

  LANEWISE_RETURN_IF_ERROR(CallOnHostThreads(kernel, arguments.span(), operands[0]));
  BumpVersions(std::span(written).first(written_count));
  return {};
}

// DeepSpeed's `adam_update` has its id, then seven scalars, and then the four tensors that the
// kernel takes first. Even one frame of Python, to reorder them, would show in a small step.
PyObject* AdamUpdate(PyObject* kernels, PyObject* const* given, Py_ssize_t count) {
  return Translated([&] {
    if (count != 12 && count != 13) {
      Raise(Error(StatusCode::kInvalidType, "adam_update takes 12 or 13 arguments; got ", count));
    }
    const nb::object kernel = nb::handle(kernels)[nb::handle(given[0])];
    std::array<PyObject*, 12> objects;
    std::copy(given + 1, given + count, objects.begin());
    std::rotate(objects.begin(), objects.begin() + 7, objects.begin() + 11);
    RaiseIfError(Run(nb::cast<const Kernel&>(kernel), std::span(objects).first(count - 1)));
    return nb::int_(0);
  });
}

PyObject* CallLikeDeepSpeed(PyObject* kernel, PyObject* const* given, Py_ssize_t count) {
  return Translated([&] {
    RaiseIfError(Run(nb::cast<const Kernel&>(nb::handle(kernel)), {given, given + count}));
    return nb::int_(0);
  });
}

// Binds `self` to a function that Python calls directly: nanobind would first make a tuple.
template <auto kFunction>
nb::object Bound(nb::handle self) {
  static PyMethodDef definition = {
      "update", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(kFunction)),
      METH_FASTCALL, nullptr};
  nb::object function = nb::steal(PyCFunction_New(&definition, self.ptr()));
  if (!function.is_valid()) nb::raise_python_error();
  return function;
}

}  // namespace

void DefineDeepSpeed(nb::module_& module) {
  module.def("like_deepspeed", Bound<CallLikeDeepSpeed>);
  module.def("adam_update_for", Bound<AdamUpdate>);
}

}  // namespace lanewise::python
