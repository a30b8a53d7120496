#include "runtime/driver/one_tile.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/driver/direct_steps.h"
#include "runtime/driver/schedule.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace {

constexpr int64_t kMostElements = 16384;
constexpr int64_t kMostCost = 1 << 17;  // Of all elements together: a few microseconds.

// The product of the axes' sizes, or something more than kMostElements.
int64_t Count(const Binding& binding, std::span<const Axis> axes) {
  constexpr int64_t kTooMany = kMostElements + 1;
  int64_t count = 1;
  for (const Axis axis : axes) {
    count = std::min(count * std::min(binding.axis_sizes()[axis], kTooMany), kTooMany);
  }
  return count;
}

// Whether the slot is an aligned array with the axes of its extent, in the stage's order.
[[gnu::always_inline]] inline bool IsInOrder(const Binding& binding, const Stage& stage,
                                             const Slot& slot) {
  if (slot.home != Home::kArray) return false;
  if ((binding.footprint(slot.id).begin & (SizeOf(slot.dtype) - 1)) != 0) return false;
  const std::span<const Axis> axes = binding.axes(slot.id);
  const auto outer = stage.outer.first(slot.extent == Extent::kColumns ? 0 : stage.outer.size());
  const auto inner = stage.inner.first(slot.extent == Extent::kRows ? 0 : stage.inner.size());
  if (axes.size() != outer.size() + inner.size()) return false;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != (i < outer.size() ? outer[i] : inner[i - outer.size()])) return false;
  }
  return true;
}

}  // namespace

bool OneTile::Place() {
  const Binding& binding = context_.binding;
  rows_ = Count(binding, stage_.outer);
  length_ = Count(binding, stage_.inner);
  across_ = IsShortRow(stage_, context_.target, length_);
  const int64_t elements = rows_ * length_;
  // One row is already in the order in which a walk across wants it.
  if (stage_.product != nullptr || length_ == 0 || elements > kMostElements ||
      elements * stage_.cost > kMostCost || (stage_.reduces && length_ > kChunk) ||
      (across_ && rows_ > 1) || context_.variant.walk != Walk::kAny) {
    return false;
  }
  size_t used = 0;
  for (int i = 0; i < std::ssize(stage_.slots); ++i) {
    const Slot& slot = stage_.slots[i];
    const int64_t row_bytes = SizeOf(slot.dtype) * (slot.extent == Extent::kRows ? 1 : length_);
    const int64_t stride = slot.extent == Extent::kColumns ? 0 : row_bytes;
    operands_[i] = {scratch_.data() + used, across_ ? SizeOf(slot.dtype) : stride, 0, false};
    if (i < stage_.arrays) {
      if (!IsInOrder(binding, stage_, slot)) return false;
      if (!binding.footprint(slot.id).is_dense && !FitSliced(i)) return false;
    } else {
      used += Scratch::Aligned(rows_ * row_bytes);
      if (used > scratch_.size() || slot.home == Home::kExactSum) return false;
    }
  }
  in_place_ = false;
  const auto origin = [&](int slot) { return binding.array(stage_.slots[slot].id).data; };
  for (int i = 0; i < stage_.arrays; ++i) in_place_ |= IsOverwritten(stage_, i, origin);
  return true;
}

void OneTile::Run() {
  for (int i = 0; i < stage_.arrays; ++i) {
    operands_[i].data = static_cast<std::byte*>(context_.binding.array(stage_.slots[i].id).data);
  }
  const Tile pass = {across_ ? length_ : rows_, across_ ? rows_ : length_, operands_.data(),
                     context_.uniforms, in_place_};
  RunDirectSteps(context_, stage_, stage_.steps, pass, across_);
}

// Takes the stride of a matrix of the stage's rows, with gaps between them. False if it is not one.
bool OneTile::FitSliced(int number) {
  const Slot& slot = stage_.slots[number];
  const Array& array = context_.binding.array(slot.id);
  const int64_t size = SizeOf(slot.dtype);
  if (across_ || slot.extent != Extent::kElements || array.rank != 2 || array.shape[0] != rows_ ||
      array.shape[1] != length_ || array.strides[1] != size || array.strides[0] % size != 0) {
    return false;
  }
  operands_[number].stride = array.strides[0];
  return true;
}

}  // namespace lanewise
