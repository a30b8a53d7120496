#include "runtime/driver/pattern.h"

#include <algorithm>

#include "runtime/footprint.h"

namespace lanewise {

bool Pattern::Take(const Kernel& kernel, const Binding& original, Binding& copies) {
  end_ = original.arrays_end();
  count_ = spacing_count_ = 0;
  for (size_t number = 0; number < end_; ++number) {
    if (!kernel.parameters[number].is_array()) continue;
    if (count_ == kMostArrays || original.footprint(number).empty()) return false;
    Copy& copy = copies_[count_++];
    const Array& array = copy.array = original.array(number);
    copy.number = number;
    copy.alignment = SizeOf(array.dtype) - 1;
    copy.serial = SerialOf(array);
    std::copy_n(array.shape, array.rank, copy.shape.begin());
    std::copy_n(array.strides, array.rank, copy.strides.begin());
    copy.array.shape = copy.shape.data();
    copy.array.strides = copy.strides.data();
  }

  copies = original;
  for (size_t i = 0; i < count_; ++i) {
    const Parameter& parameter = kernel.parameters[copies_[i].number];
    copies.Attach(copies_[i].number, copies_[i].array, parameter.axes);
    for (size_t j = 0; j < i; ++j) {
      if (!parameter.is_written() && !kernel.parameters[copies_[j].number].is_written()) continue;
      spacings_[spacing_count_++] = SpacingOf(copies_[i].array, copies_[j].array);
    }
  }
  return true;
}

Pattern::Spacing Pattern::SpacingOf(const Array& one, const Array& other) {
  const Footprint first = FootprintOf(one);
  const Footprint second = FootprintOf(other);
  const uint64_t distance = AddressOf(other) - AddressOf(one);
  if (first.Meets(second)) return {&one, &other, distance, 0};
  // From where `other` starts just after `one`, round to where it ends just before.
  const uint64_t after = distance + first.end - second.begin;
  const uint64_t before = distance + first.begin - second.end;
  return {&one, &other, after, before - after};
}

}  // namespace lanewise
