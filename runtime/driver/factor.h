// One operand of a matrix product, in the form that the engine needs: one stride for the whole sum.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/array.h"
#include "runtime/driver/context.h"
#include "runtime/scratch.h"
#include "runtime/status.h"

namespace lanewise {

class Factor {
 public:
  // Takes array number `id`, summed over the axes `depth`. If no single stride steps through them,
  // it reserves room for a copy in which one does.
  Status Prepare(const Context& context, size_t id, std::span<const Axis> depth);
  // Makes that copy, if any, once the array has its values.
  void Fill(const Context& context) const;

  const Array& array() const { return array_; }
  int64_t depth_stride() const { return depth_stride_; }

 private:
  const Array* original_;
  Array array_;
  int64_t depth_stride_;
  std::array<int64_t, kMaxDimensions> strides_;
  Scratch copy_;
};

}  // namespace lanewise
