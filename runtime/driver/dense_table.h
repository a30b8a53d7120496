#pragma once

#include <array>
#include <cstdint>

#include "runtime/array.h"
#include "runtime/driver/binding.h"
#include "runtime/kernel.h"
#include "runtime/scratch.h"
#include "runtime/target.h"

namespace lanewise {

// A copy of a lookup's table in which each row is contiguous. Rows of other layouts are gathered an
// element at a time, which takes several times as long as copying them.
class DenseTable {
 public:
  // Puts a copy into `binding`, for as long as this lives, if a call with checked arguments would
  // gain by it and there is memory. Returns whether it did.
  bool Replace(const Kernel& kernel, const Target& target, Binding& binding);

 private:
  Array array_;
  std::array<int64_t, 2> strides_;
  Scratch elements_;
};

}  // namespace lanewise
