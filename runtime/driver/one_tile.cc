#include "runtime/driver/one_tile.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/driver/folds.h"
#include "runtime/driver/schedule.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace {

constexpr int64_t kMostElements = 4096;
constexpr size_t kMostScratchBytes = 16 << 10;
static_assert(kMostElements <= kChunk);

// The product of the axes' sizes, or something more than kMostElements.
int64_t Count(const Binding& binding, std::span<const Axis> axes) {
  int64_t count = 1;
  for (const Axis axis : axes) {
    count = std::min(count * std::min(binding.axis_sizes()[axis], kChunk), kChunk);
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
  if (length == 0 || rows * length > kMostElements || context.variant.walk != Walk::kAny ||
      (stage.walks_across && length <= kShortRow)) {
    return false;
  }

  alignas(Scratch::kAlignment) std::array<std::byte, kMostScratchBytes> scratch;
  std::array<Operand, kMaxSlots> operands;
  size_t used = 0;
  for (int i = 0; i < std::ssize(stage.slots); ++i) {
    const Slot& slot = stage.slots[i];
    const int64_t row_bytes = SizeOf(slot.dtype) * (slot.extent == Extent::kRows ? 1 : length);
    operands[i] = {scratch.data() + used, slot.extent == Extent::kColumns ? 0 : row_bytes, 0,
                   false};
    if (i < stage.arrays) {
      if (!IsContiguous(binding, stage, slot)) return false;
      operands[i].data = static_cast<std::byte*>(binding.array(slot.id).data);
    } else {
      used += Scratch::Aligned(rows * row_bytes);
      if (used > scratch.size() || slot.home == Home::kExactSum) return false;
    }
  }

  for (const Step& step : stage.steps) {
    const Tile tile = {step.is_pass ? rows : 1, step.is_pass ? length : rows, operands.data(),
                       context.uniforms};
    context.code[step.function].along(tile);
    for (const Fold& fold : step.folds) {
      if (fold.partial == fold.result) continue;
      FinishChunk(context.target, fold, stage.slots[fold.partial].dtype, {tile});
    }
  }
  return true;
}

}  // namespace lanewise
