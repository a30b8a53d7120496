#include "runtime/driver/one_tile.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/driver/folds.h"
#include "runtime/driver/schedule.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace {

constexpr int64_t kMostElements = 16384;
constexpr int64_t kMostCost = 1 << 17;  // Of all elements together: too little for threads.
constexpr size_t kMostScratchBytes = 24 << 10;

// The product of the axes' sizes, or something more than kMostElements.
int64_t Count(const Binding& binding, std::span<const Axis> axes) {
  constexpr int64_t kTooMany = kMostElements + 1;
  int64_t count = 1;
  for (const Axis axis : axes) {
    count = std::min(count * std::min(binding.axis_sizes()[axis], kTooMany), kTooMany);
  }
  return count;
}

// Whether the slot is an aligned array in C order, with the axes of its extent in the stage's
// order.
bool IsContiguous(const Binding& binding, const Stage& stage, const Slot& slot) {
  if (slot.home != Home::kArray) return false;
  const std::span<const Axis> axes = binding.axes(slot.id);
  const auto outer = stage.outer.first(slot.extent == Extent::kColumns ? 0 : stage.outer.size());
  const auto inner = stage.inner.first(slot.extent == Extent::kRows ? 0 : stage.inner.size());
  if (axes.size() != outer.size() + inner.size()) return false;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != (i < outer.size() ? outer[i] : inner[i - outer.size()])) return false;
  }
  const Array& array = binding.array(slot.id);
  int64_t stride = SizeOf(array.dtype);
  if ((reinterpret_cast<intptr_t>(array.data) & (stride - 1)) != 0) return false;
  for (int i = array.rank - 1; i >= 0; --i) {
    if (array.strides[i] != stride && array.shape[i] != 1) return false;
    stride *= array.shape[i];
  }
  return true;
}

}  // namespace

bool RunAsOneTile(const Context& context, const Stage& stage) {
  const Binding& binding = context.binding;
  const int64_t rows = Count(binding, stage.outer);
  const int64_t length = Count(binding, stage.inner);
  const int64_t elements = rows * length;
  // One row is already in the order in which a walk across wants it.
  const bool across = IsShortRow(stage, length);
  if (length == 0 || elements > kMostElements || elements * stage.cost > kMostCost ||
      (stage.reduces && length > kChunk) || (across && rows > 1) ||
      context.variant.walk != Walk::kAny) {
    return false;
  }

  alignas(Scratch::kAlignment) std::array<std::byte, kMostScratchBytes> scratch;
  std::array<Operand, kMaxSlots> operands;
  size_t used = 0;
  for (int i = 0; i < std::ssize(stage.slots); ++i) {
    const Slot& slot = stage.slots[i];
    const int64_t row_bytes = SizeOf(slot.dtype) * (slot.extent == Extent::kRows ? 1 : length);
    const int64_t stride = slot.extent == Extent::kColumns ? 0 : row_bytes;
    operands[i] = {scratch.data() + used, across ? SizeOf(slot.dtype) : stride, 0, false};
    if (i < stage.arrays) {
      if (!IsContiguous(binding, stage, slot)) return false;
      operands[i].data = static_cast<std::byte*>(binding.array(slot.id).data);
    } else {
      used += Scratch::Aligned(rows * row_bytes);
      if (used > scratch.size() || slot.home == Home::kExactSum) return false;
    }
  }

  bool in_place = false;
  for (int i = 0; i < stage.arrays; ++i) {
    for (int j = 0; stage.slots[i].written && j < stage.arrays; ++j) {
      in_place |= stage.slots[j].read && operands[j].data == operands[i].data;
    }
  }

  for (const Step& step : stage.steps) {
    const StepCode& code = context.code[step.function];
    Tile tile = {1, rows, operands.data(), context.uniforms, in_place};
    if (step.is_pass) tile.lines = across ? length : rows;
    if (step.is_pass && !across) tile.width = length;
    (step.is_pass && across ? code.across : code.along)(tile);
    for (const Fold& fold : step.folds) {
      if (fold.partial == fold.result) continue;
      FinishChunk(context.target, fold, stage.slots[fold.partial].dtype, {tile, across});
    }
  }
  return true;
}

}  // namespace lanewise
