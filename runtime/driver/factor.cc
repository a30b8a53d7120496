#include "runtime/driver/factor.h"

#include <algorithm>

#include "runtime/driver/box.h"
#include "runtime/driver/copy.h"

namespace lanewise {

Status Factor::Prepare(const Context& context, size_t id, std::span<const Axis> depth) {
  const Binding& binding = context.binding;
  original_ = &binding.array(id);
  array_ = *original_;
  depth_stride_ = SizeOf(array_.dtype);
  if (binding.IsEmpty(binding.axes(id))) return {};

  std::array<int, kMaxDimensions> position_of;
  binding.ForEachDimension(binding.axes(id), [&](int number, int i) { position_of[number] = i; });
  std::array<int, kMaxDimensions> summed;  // Positions in the array, outermost first.
  int count = 0;
  bool is_even = true;
  binding.ForEachDimension(depth, [&](int number, int /*position*/) {
    const int i = position_of[number];
    if (array_.shape[i] == 1) return;
    is_even &= count == 0 || depth_stride_ == array_.strides[i] * array_.shape[i];
    depth_stride_ = array_.strides[i];
    summed[count++] = i;
  });
  if (is_even) return {};

  int64_t bytes = depth_stride_ = SizeOf(array_.dtype);
  bool fits = true;
  const auto place = [&](int i) {
    strides_[i] = bytes;
    fits = fits && Scale(bytes, array_.shape[i]);
  };
  std::fill_n(strides_.begin(), array_.rank, 0);
  while (count > 0) place(summed[--count]);
  for (int i = array_.rank - 1; i >= 0; --i) {
    if (strides_[i] == 0 && array_.strides[i] != 0) place(i);
  }
  LANEWISE_RETURN_IF_ERROR(copy_.Reserve(fits ? bytes : kMaxCount));
  array_ = {copy_.data(), array_.dtype, false, array_.rank, array_.shape, strides_.data()};
  return {};
}

void Factor::Fill(const Context& context) const {
  if (array_.data == original_->data) return;
  Box box;
  for (int i = array_.rank - 1; i >= 0; --i) {
    if (strides_[i] != 0) box.Wrap(array_.shape[i], {strides_[i], original_->strides[i], 0});
  }
  CopyIn(context.target, SizeOf(array_.dtype), box, static_cast<const std::byte*>(original_->data),
         copy_.data());
}

}  // namespace lanewise
