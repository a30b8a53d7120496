// Matches a call's arguments with a kernel's parameters.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/array.h"
#include "runtime/footprint.h"
#include "runtime/kernel.h"
#include "runtime/program.h"
#include "runtime/status.h"

namespace lanewise {

// A call's dimensions are numbered: those that `...` stands for, then one for each named axis.
inline constexpr int kMaxDimensions = kMaxRank + kMaxAxes - 1;

// The sizes and arrays of one call.
class Binding {
 public:
  // Checks each array that is present and gathers the sizes of the axes.
  Status Bind(const Kernel& kernel, std::span<const Argument> arguments);

  // Numbers count the kernel's parameters, then the program's temporaries.
  const Array& array(size_t number) const { return *arrays_[number].array; }
  std::span<const Axis> axes(size_t number) const { return *arrays_[number].axes; }
  const Footprint& footprint(size_t number) const { return arrays_[number].footprint; }
  [[gnu::always_inline]] void Attach(size_t number, const Array& array,
                                     const std::span<const Axis>& axes) {
    arrays_[number] = {&array, &axes, FootprintOf(array)};
  }

  // No parameter from this number on has an array. Scalars mostly come last.
  size_t arrays_end() const { return arrays_end_; }

  bool IsKnown(Axis axis) const { return (known_ >> axis & 1U) != 0; }
  // By axis; that of `...` is the product of its dimensions.
  const int64_t* axis_sizes() const { return axis_sizes_.data(); }
  int64_t size(int dimension) const { return sizes_[dimension]; }
  bool IsEmpty(std::span<const Axis> axes) const {
    for (const Axis axis : axes) {
      if (axis_sizes_[axis] == 0) return true;
    }
    return false;
  }

  // Calls `visit(dimension, position)` for each dimension of an array that has `axes`.
  template <class Visit>
  void ForEachDimension(std::span<const Axis> axes, const Visit& visit) const {
    int position = 0;
    for (const Axis axis : axes) {
      if (axis != kLeading) {
        visit(DimensionOf(axis), position++);
        continue;
      }
      for (int dimension = 0; dimension < leading_rank_; ++dimension) visit(dimension, position++);
    }
  }

  // Whether `dimension` is `axis` or part of it.
  static bool Belongs(int dimension, Axis axis) {
    return axis == kLeading ? dimension < kMaxRank : dimension == DimensionOf(axis);
  }

 private:
  static int DimensionOf(Axis named) { return kMaxRank + named - 1; }

  // Takes the sizes that are not yet known from `array`; false if one that is known differs.
  bool Agrees(const Parameter& parameter, const Array& array, Axis& culprit);

  // Has no constructor, so that a small call does not pay for clearing a table of them.
  struct Bound {
    const Array* array;
    const std::span<const Axis>* axes;
    Footprint footprint;
  };

  size_t arrays_end_ = 0;
  uint32_t known_ = 0;
  int leading_rank_ = 0;
  std::array<int64_t, kMaxAxes> axis_sizes_;
  std::array<int64_t, kMaxDimensions> sizes_;
  std::array<Bound, kMaxParameters + kMaxTemporaries> arrays_;
};

// Checks the number and kinds of `arguments`, and puts each scalar's value in `scalars`.
Status BindScalars(const Kernel& kernel, const Instance& instance,
                   std::span<const Argument> arguments, Uniform* scalars);

}  // namespace lanewise
