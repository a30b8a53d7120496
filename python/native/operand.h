// Reads Python objects as arguments, without copying an array. Everything here needs the GIL.
//
// A failure's message is a predicate, such as "has type complex64", for the caller to put after
// the argument's name. Errors that are not about the argument pass as nanobind's exceptions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "python/native/interpreter.h"
#include "runtime/array.h"
#include "runtime/call.h"
#include "runtime/dtype.h"
#include "runtime/status.h"

namespace lanewise::python {

enum class ArrayKind : uint8_t {
  kNumPy,
  kTorch,
  kOther,  // Exports DLPack or a buffer.
  kValue,  // A number or a packed matrix, which has no say in the kind of the outputs.
};

// An array, and what keeps its memory alive. It has its own shape and strides, since another thread
// may reshape the object during a call.
struct Operand {
  Operand() {}  // NOLINT: leaves the numbers uninitialized, where `= default` would zero them.

  // Valid until the operand moves.
  Array array() const {
    return {data, dtype, writable, rank, shape.data(), strides.data(), packed};
  }
  void Describe(const Array& array);

  nb::object object;
  nb::object owner;  // Of the memory, where that is not `object`.
  ArrayKind kind;
  DType dtype;
  bool writable;
  int rank;
  void* data;
  const PackedArray* packed = nullptr;
  std::array<int64_t, kMaxRank> shape;
  std::array<int64_t, kMaxRank> strides;
};

// What PyTorch has said of its modes during one call, since each question takes tens of
// nanoseconds.
struct TorchModes {
  std::optional<bool> watches_all;  // It is tracing, or differentiating forwards.
  std::optional<bool> records_gradients;
};

// Makes such a predicate a whole message about a parameter.
inline Status Blame(const Kernel& kernel, size_t number, const Status& status) {
  if (status.ok()) return {};
  return Error(status.code(), kernel.name, ": argument '", kernel.parameters[number].name, "' ",
               status.message());
}

Status ReadArray(nb::handle object, TorchModes& modes, Operand& operand);

// Reads a number, a NumPy scalar or an array of no axes for a parameter of type `wanted`. It is
// left to the call to refuse a float for an int, and the like.
Status ReadScalar(nb::handle object, DType wanted, Argument& scalar);

// Makes an uninitialized array: a tensor if `leader` is one, else a NumPy array.
Status Allocate(const Operand* leader, DType dtype, const Shape& shape, TorchModes& modes,
                Operand& operand);

}  // namespace lanewise::python
