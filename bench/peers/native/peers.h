// The peers that are called from C++.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "runtime/dtype.h"

namespace lanewise::peers {

// An argument, as with_cpp.py lays it out. A scalar has a null `data`.
struct Operand {
  void* data;
  double scalar;
  DType dtype;
  int rank;
  std::array<int64_t, 2> shape;
  std::array<int64_t, 2> strides;  // In elements.
};

// One call, with all that can be prepared already done. Empty if the library cannot do the job.
using Job = std::function<void()>;

// `operands` are those of Lanewise's kernel of that name.
Job OneDnn(std::string_view kernel, std::span<const Operand> operands);
Job OpenBlas(std::string_view kernel, std::span<const Operand> operands);

}  // namespace lanewise::peers
