#include "python/native/packed.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <array>
#include <memory>
#include <tuple>
#include <utility>

#include "runtime/packed.h"

namespace lanewise::python {
namespace {

struct PackedObject {
  std::shared_ptr<const PackedArray> matrix;
};

PackedObject PackObject(nb::handle b) {
  Operand operand;
  TorchModes modes;
  if (const Status status = ReadArray(b, modes, operand); !status.ok()) {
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

// The elements in C order, their type and the shape. The engine's layout depends on the CPU.
using State = std::tuple<nb::bytes, uint8_t, int64_t, int64_t>;

State GetState(const PackedObject& self) {
  const Array array = self.matrix->array();
  return {nb::bytes(array.data, array.shape[0] * array.strides[0]),
          static_cast<uint8_t>(array.dtype), array.shape[0], array.shape[1]};
}

void SetState(PackedObject& self, const State& state) {
  const auto& [elements, number, rows, columns] = state;
  const auto dtype = static_cast<DType>(number);
  int64_t row_bytes = 0;
  int64_t bytes = 0;
  if (number >= kDTypeCount || __builtin_mul_overflow(columns, SizeOf(dtype), &row_bytes) ||
      __builtin_mul_overflow(row_bytes, rows, &bytes) ||
      std::cmp_not_equal(bytes, elements.size())) {
    Raise(Error(StatusCode::kInvalidValue, "a pickled Packed is damaged"));
  }
  const std::array shape = {rows, columns};
  const std::array strides = {row_bytes, SizeOf(dtype)};
  PackedObject packed;
  void* data = const_cast<void*>(elements.data());
  RaiseIfError(Pack({data, dtype, false, 2, shape.data(), strides.data()}, packed.matrix));
  new (&self) PackedObject(std::move(packed));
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
      .def("__getstate__", GetState)
      .def("__setstate__", SetState)
      .def_prop_ro("shape", [](const PackedObject& self) {
        const Array array = self.matrix->array();
        return nb::make_tuple(array.shape[0], array.shape[1]);
      });
  module.def("pack", PackObject, nb::arg("b"),
             "Copies a matrix, to be passed in its place to many matrix products.\n\n"
             "The first product lays it out as the engine reads it, and the rest reuse that.");
}

}  // namespace lanewise::python
