#include "runtime/driver/one_line.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace lanewise {
namespace {

constexpr int64_t kMostWork = 1 << 16;  // Elements times cost: far too little for threads.

bool IsContiguous(const Array& array) {
  int64_t stride = SizeOf(array.dtype);
  if ((reinterpret_cast<intptr_t>(array.data) & (stride - 1)) != 0) return false;
  for (int i = array.rank - 1; i >= 0; --i) {
    if (array.strides[i] != stride && array.shape[i] != 1) return false;
    stride *= array.shape[i];
  }
  return true;
}

}  // namespace

bool RunAsOneLine(const Context& context, const Stage& stage) {
  const Binding& binding = context.binding;
  if (stage.reduces || stage.steps.size() != 1 || !stage.outer.empty()) return false;
  int64_t count = 1;
  for (const Axis axis : stage.inner) count *= binding.axis_sizes()[axis];
  if (count > kMostWork || count * stage.cost > kMostWork) return false;

  std::array<Operand, kMaxArraySlots> operands;
  for (size_t i = 0; i < stage.slots.size(); ++i) {
    const Slot& slot = stage.slots[i];
    if (slot.home != Home::kArray || !std::ranges::equal(binding.axes(slot.id), stage.inner) ||
        !IsContiguous(binding.array(slot.id))) {
      return false;
    }
    operands[i] = {static_cast<std::byte*>(binding.array(slot.id).data), 0, 0, false};
  }
  context.code[stage.steps[0].function].along({1, count, operands.data(), context.uniforms});
  return true;
}

}  // namespace lanewise
