// The arguments of one call of a kernel, from Python objects to results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "python/native/operand.h"
#include "runtime/kernel.h"

namespace lanewise::python {

// Room for a value for each parameter, of which only those in use are constructed.
template <class T, int kCapacity = kMaxParameters>
class PerParameter {
 public:
  explicit PerParameter(size_t size) : size_(size) {
    std::uninitialized_value_construct_n(items_, size);
  }
  PerParameter(const PerParameter&) = delete;
  PerParameter& operator=(const PerParameter&) = delete;
  ~PerParameter() { std::destroy_n(items_, size_); }

  T& operator[](size_t i) { return items_[i]; }
  const T& operator[](size_t i) const { return items_[i]; }
  std::span<T> span() { return {items_, size_}; }
  std::span<const T> span() const { return {items_, size_}; }

 private:
  size_t size_;
  union {
    T items_[kCapacity];  // NOLINT(modernize-avoid-c-arrays): its elements live apart.
  };
};

// Call the methods in the order they come in.
class Arguments {
 public:
  explicit Arguments(const Kernel& kernel)
      : kernel_(kernel), values_(kernel.parameters.size()), operands_(kernel.parameters.size()) {}

  // Takes an object for each parameter. Null, or None for an `Out`, leaves it out.
  Status Read(std::span<const nb::handle> objects);

  // Finds the instance's number, and gives its types to the numbers that stand for arrays.
  Status ChooseInstance(std::optional<DType> out_dtype, size_t& number);

  // `kernel` may be a compiled copy of the constructor's.
  Status AllocateOutputs(const Kernel& kernel, const Instance& instance);

  // The size of the kernel's index space.
  double Points() const;

  bool StartsWithTensor() const;

  std::span<const Argument> values() const { return values_.span(); }

  // After a call that succeeded: None, the only `Out`, or a tuple of them.
  nb::object Finish() const;

 private:
  Status ReadOne(size_t number, nb::handle object);
  Status ReadNumbers(std::optional<DType> out_dtype);
  const Operand* Leader() const;
  nb::object Result(size_t number) const;

  const Kernel& kernel_;
  PerParameter<Argument> values_;
  PerParameter<Operand> operands_;
  TorchModes modes_;
  uint64_t numbers_ = 0;    // The inputs, as bits, that were given a Python number.
  uint64_t allocated_ = 0;  // The outputs that were left out.
};

}  // namespace lanewise::python
