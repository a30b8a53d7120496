#include "python/native/function.h"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "python/native/arguments.h"
#include "python/native/torch.h"
#include "runtime/call.h"
#include "runtime/target.h"

namespace lanewise::python {
namespace {

using enum StatusCode;

class Function {
 public:
  // `keywords` names the parameters, then the options for the output type and the variant. Unless
  // it is None, `compile(instance, target)` gives a kernel with the code of that one instance.
  Function(nb::handle kernel, const nb::list& keywords, nb::handle compile)
      : owner_(nb::borrow(kernel)),
        kernel_(nb::cast<const Kernel&>(kernel)),
        compile_(nb::borrow(compile)) {
    for (const nb::handle keyword : keywords) keywords_.push_back(nb::borrow(keyword));
  }

  Status Run(std::span<PyObject* const> positional, nb::handle names, nb::object& result) {
    const size_t count = kernel_.parameters.size();
    PerParameter<nb::handle, kMaxParameters + 2> objects(count + 2);
    LANEWISE_RETURN_IF_ERROR(Match(positional, names, objects.span()));
    std::optional<DType> out_dtype;
    Options options;
    options.target = ChosenTarget();
    LANEWISE_RETURN_IF_ERROR(ReadOutDType(objects[count], out_dtype));
    LANEWISE_RETURN_IF_ERROR(ReadVariant(objects[count + 1], options.variant));

    Arguments arguments(kernel_);
    size_t number = 0;
    LANEWISE_RETURN_IF_ERROR(arguments.Read(objects.span().first(count)));
    LANEWISE_RETURN_IF_ERROR(arguments.ChooseInstance(out_dtype, number));
    const Kernel* kernel = &kernel_;
    if (!compile_.is_none()) {
      LANEWISE_RETURN_IF_ERROR(FindCompiled(std::exchange(number, 0), options.target, kernel));
    }
    const Instance& instance = kernel->instances[number];
    LANEWISE_RETURN_IF_ERROR(arguments.AllocateOutputs(*kernel, instance));
    {
      std::optional<nb::gil_scoped_release> released;
      std::optional<OpenMpExecutor> hosted;
      const double points = arguments.Points();
      if (points > kHostThreadsAbove && arguments.StartsWithTensor()) hosted = TorchThreads();
      if (hosted) options.executor = &*hosted;
      if (points >= kReleaseGilFrom) released.emplace();
      LANEWISE_RETURN_IF_ERROR(Call(*kernel, instance, arguments.values(), options));
    }
    result = arguments.Finish();
    return {};
  }

 private:
  // Puts each argument in its keyword's place. The values of `names` follow the positional ones.
  Status Match(std::span<PyObject* const> positional, nb::handle names,
               std::span<nb::handle> objects) const {
    if (positional.size() > kernel_.parameters.size()) {
      return Error(kInvalidType, kernel_.name, ": takes at most ", kernel_.parameters.size(),
                   " positional arguments; got ", positional.size());
    }
    std::ranges::copy(positional, objects.begin());
    if (!names.is_valid()) return {};
    PyObject* const* value = positional.data() + positional.size();
    for (Py_ssize_t i = 0; i < Py_SIZE(names.ptr()); ++i) {
      const nb::handle name = PyTuple_GetItem(names.ptr(), i);
      auto found = std::ranges::find(keywords_, name.ptr(), &nb::handle::ptr);  // Both interned.
      if (found == keywords_.end()) found = std::ranges::find(keywords_, TextOf(name), TextOf);
      if (found == keywords_.end()) {
        return Error(kInvalidType, kernel_.name, ": has no argument '", TextOf(name), "'; it is ",
                     kernel_.signature);
      }
      if (std::exchange(objects[found - keywords_.begin()], *value++).is_valid()) {
        return Error(kInvalidType, kernel_.name, ": argument '", TextOf(name), "' is given twice");
      }
    }
    return {};
  }

  Status ReadOutDType(nb::handle object, std::optional<DType>& dtype) const {
    if (!object.is_valid() || object.is_none()) return {};
    static constinit Imported dtype_number("lanewise._arrays", "dtype_number");
    const nb::object number = (*dtype_number)(object);
    if (number.is_none()) {
      return Error(kInvalidType, kernel_.name, ": out_dtype must be an element type, such as ",
                   "'f16', numpy.float16 or torch.float16; got ", nb::repr(object).c_str());
    }
    dtype = static_cast<DType>(nb::cast<int>(number));
    return {};
  }

  Status ReadVariant(nb::handle object, std::string_view& variant) const {
    if (!object.is_valid() || object.is_none()) return {};
    if (!nb::isinstance<nb::str>(object)) {
      return Error(kInvalidType, kernel_.name, ": variant must be a str; got ", TypeName(object));
    }
    variant = TextOf(object);
    return {};
  }

  Status FindCompiled(size_t instance, std::string_view target_name, const Kernel*& kernel) {
    const Target* target = nullptr;
    LANEWISE_RETURN_IF_ERROR(FindTarget(target_name, target));
    const Kernel*& compiled = compiled_[{instance, target->bit}];
    if (compiled == nullptr) {
      const nb::str name(target->name.data(), target->name.size());
      compiled = &nb::cast<const Kernel&>(compile_(instance, name));  // Never unloaded.
    }
    kernel = compiled;
    return {};
  }

  nb::object owner_;
  const Kernel& kernel_;
  nb::object compile_;
  std::vector<nb::object> keywords_;
  std::map<std::pair<size_t, int64_t>, const Kernel*> compiled_;
};

// A type of its own, since nanobind's classes are called through a tuple and a dict.
struct FunctionObject {
  PyObject base;
  vectorcallfunc vectorcall;
  PyObject* dict;  // Holds the name, docstring and signature.
  Function* function;
};

PyObject* Vectorcall(PyObject* self, PyObject* const* values, size_t flags, PyObject* names) {
  return Translated([&] {
    nb::object result;
    const std::span positional(values, PyVectorcall_NARGS(flags));
    RaiseIfError(reinterpret_cast<FunctionObject*>(self)->function->Run(positional, names, result));
    return result;
  });
}

void Deallocate(PyObject* self) {
  const nb::object type = nb::steal(nb::handle(self).type());
  auto* object = reinterpret_cast<FunctionObject*>(self);
  delete object->function;
  Py_XDECREF(object->dict);
  PyObject_Free(self);
}

PyObject* Represent(PyObject* self) {
  const nb::object name = nb::getattr(self, "__name__", nb::none());
  return PyUnicode_FromFormat("<lanewise kernel %S>", name.ptr());
}

// Binds to nothing, like a built-in function. Having it makes `help` show the signature.
PyObject* Get(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) {
  return Py_NewRef(self);
}

nb::object MakeType() {
  static std::array<PyMemberDef, 3> members = {{
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, dict), READONLY, nullptr},
  }};
  std::array<PyType_Slot, 6> slots = {{
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)},
      {Py_tp_descr_get, reinterpret_cast<void*>(Get)},
      {Py_tp_members, members.data()},
      {Py_tp_repr, reinterpret_cast<void*>(Represent)},
  }};
  PyType_Spec spec = {"lanewise.Function", sizeof(FunctionObject), 0,
                      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) nb::raise_python_error();
  static constinit Imported reduce("lanewise._functions", "reduce");
  type.attr("__reduce__") =
      nb::cpp_function([](nb::handle self) { return (*reduce)(self); }, nb::is_method());
  return type;
}

}  // namespace

void DefineFunction(nb::module_& module) {
  const nb::handle type = Keep(MakeType());
  module.attr("Function") = type;
  module.def(
      "make_function",
      [type](nb::handle kernel, const nb::list& keywords, nb::handle compile) {
        auto function = std::make_unique<Function>(kernel, keywords, compile);
        PyObject* self = PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0);
        if (self == nullptr) nb::raise_python_error();
        reinterpret_cast<FunctionObject*>(self)->vectorcall = Vectorcall;
        reinterpret_cast<FunctionObject*>(self)->function = function.release();
        return nb::steal(self);
      },
      nb::arg("kernel"), nb::arg("keywords"), nb::arg("compile").none());
}

}  // namespace lanewise::python
