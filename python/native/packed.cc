#include "python/native/packed.h"

#include <nanobind/stl/string_view.h>

#include <memory>

#include "runtime/packed.h"

namespace lanewise::python {
namespace {

struct PackedObject {
  std::shared_ptr<const PackedArray> matrix;
};

PackedObject PackObject(nb::handle b) {
  Operand operand;
  if (const Status status = ReadArray(b, operand); !status.ok()) {
    Raise(Error(status.code(), "pack: argument 'b' ", status.message()));
  }
  PackedObject packed;
  const Status status = [&] {
    const nb::gil_scoped_release released;
    return Pack(operand.array(), packed.matrix);
  }();
  RaiseIfError(status);
  return packed;
}

}  // namespace

bool TryReadPacked(nb::handle object, Operand& operand) {
  if (!nb::isinstance<PackedObject>(object)) return false;
  operand.Describe(nb::inst_ptr<PackedObject>(object)->matrix->array());
  return true;
}

void DefinePacked(nb::module_& module) {
  nb::class_<PackedObject>(module, "Packed", "An immutable matrix, from `pack`.")
      .def_prop_ro("dtype",
                   [](const PackedObject& self) { return Name(self.matrix->array().dtype); })
      .def_prop_ro("shape", [](const PackedObject& self) {
        const Array array = self.matrix->array();
        return nb::make_tuple(array.shape[0], array.shape[1]);
      });
  module.def("pack", PackObject, nb::arg("b"),
             "Copies a matrix, to be passed in its place to many matrix products.\n\n"
             "The first product lays it out as the engine reads it, and the rest reuse that.");
}

}  // namespace lanewise::python
