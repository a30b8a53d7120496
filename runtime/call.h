// Calls a kernel on arguments whose types are known only at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/array.h"
#include "runtime/dtype.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "runtime/status.h"

namespace lanewise {

// Arguments follow the spec's order; trailing scalars with defaults may be left off. A call that
// fails has written nothing.
Status Call(const Kernel& kernel, std::span<const Argument> arguments, const Options& options = {});

// The same, for a caller that knows the instance. Every array must be there, with its type.
Status Call(const Kernel& kernel, const Instance& instance, std::span<const Argument> arguments,
            const Options& options = {});

// Finds the instance that has the element types of `arguments`. Where `Out` arguments are omitted
// and the others leave their type open, `out_dtype` decides.
Status FindInstance(const Kernel& kernel, std::span<const Argument> arguments,
                    std::optional<DType> out_dtype, const Instance*& instance);

struct Shape {
  int rank;
  std::array<int64_t, kMaxRank> sizes;
  std::array<int64_t, kMaxRank> strides;  // In elements, with no gaps.
};

// Finds the shape that the omitted `Out` with number `parameter` must have. Its dimensions lie in
// memory like those of the first argument that has the same axes and repeats no element, so that
// the call need not transpose. If there is none, they are in C order.
Status InferShape(const Kernel& kernel, std::span<const Argument> arguments, size_t parameter,
                  Shape& shape);

}  // namespace lanewise
