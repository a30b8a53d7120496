#include "python/native/kernels.h"

#include <dlfcn.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "python/native/operand.h"
#include "runtime/kernel.h"
#include "runtime/registry.h"

namespace lanewise::python {
namespace {

// Enough of a kernel to read a call's arguments and choose its instance, with no code.
class Declaration : public Kernel {
 public:
  // A name, a Role, the axes' numbers and a default or None.
  using ParameterRow = std::tuple<std::string, int, std::vector<Axis>, nb::object>;

  Declaration(std::string kernel_name, std::string kernel_signature, std::vector<ParameterRow> rows,
              const std::vector<std::vector<int>>& instance_dtypes)
      : Kernel(),
        name_(std::move(kernel_name)),
        signature_(std::move(kernel_signature)),
        rows_(std::move(rows)) {
    for (const std::vector<int>& numbers : instance_dtypes) {
      std::vector<DType>& dtypes = dtypes_.emplace_back();
      for (const int number : numbers) dtypes.push_back(static_cast<DType>(number));
      instances_.emplace_back().dtypes = dtypes;
    }
    for (const auto& [row_name, role, row_axes, fallback] : rows_) {
      Parameter parameter = {.name = row_name, .role = static_cast<Role>(role), .axes = row_axes};
      if (!fallback.is_none()) RaiseIfError(ReadScalar(fallback, DType::kF64, parameter.fallback));
      parameters_.push_back(parameter);
    }
    name = name_;
    signature = signature_;
    parameters = parameters_;
    instances = instances_;
  }
  Declaration(const Declaration&) = delete;
  Declaration& operator=(const Declaration&) = delete;
  ~Declaration() = default;

 private:
  std::string name_;
  std::string signature_;
  std::vector<ParameterRow> rows_;
  std::vector<std::vector<DType>> dtypes_;
  std::vector<Parameter> parameters_;
  std::vector<Instance> instances_;
};

nb::object DefaultOf(const Parameter& parameter) {
  if (const auto* real = std::get_if<double>(&parameter.fallback)) return nb::float_(*real);
  if (const auto* integer = std::get_if<int64_t>(&parameter.fallback)) return nb::int_(*integer);
  if (const auto* flag = std::get_if<bool>(&parameter.fallback)) return nb::bool_(*flag);
  return nb::none();
}

nb::list ParametersOf(const Kernel& kernel) {
  nb::list rows;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    rows.append(nb::make_tuple(parameter.name, static_cast<int>(parameter.role),
                               Name(kernel.instances[0].dtypes[i]), DefaultOf(parameter)));
  }
  return rows;
}

}  // namespace

void* LoadSymbol(const nb::bytes& path, const char* name) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol != nullptr) return symbol;
  PyErr_Format(PyExc_OSError, "%s", dlerror());
  nb::raise_python_error();
}

void DefineKernels(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_ro("name", &Kernel::name)
      .def_ro("signature", &Kernel::signature)
      .def_ro("doc", &Kernel::doc)
      .def_prop_ro("parameters", ParametersOf)
      .def_prop_ro("variants", [](const Kernel& kernel) {
        return std::vector(kernel.variants.begin(), kernel.variants.end());
      });
  nb::class_<Declaration, Kernel>(module, "Declaration")
      .def(nb::init<std::string, std::string, std::vector<Declaration::ParameterRow>,
                    const std::vector<std::vector<int>>&>());
  module.def("library_kernels", Kernels, nb::rv_policy::reference);
  module.def(
      "load_kernel",
      [](const nb::bytes& path) {
        return *static_cast<const Kernel* const*>(LoadSymbol(path, "lanewise_kernel"));
      },
      nb::rv_policy::reference);
}

}  // namespace lanewise::python
