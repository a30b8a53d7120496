#include "runtime/driver/layout.h"

#include <algorithm>
#include <cstdint>

namespace lanewise {
namespace {

// A map with shorter runs than this packs several of them into one line.
constexpr int64_t kShortestDirectRun = 32;

}  // namespace

Layout::Layout(const Context& context, const Stage& stage)
    : arrays_(stage.slots.first(stage.arrays)) {
  Place(context, stage.outer, outer);
  Place(context, stage.inner, inner);
  for (int i = 0; i < stage.arrays; ++i) ReadStrides(context, arrays_[i], i);

  if (context.binding.IsEmpty(stage.inner)) {
    inner = Side();
    AppendEmpty(inner, 0);
  }
  if (inner.rank() > 1) {
    if (!stage.counts) inner.Sort(arrays_);
    inner.Merge(arrays_);
  }
  // Without a reduction, any dimension can count as rows.
  if (!stage.reduces && inner.rank() > 1 &&
      (outer.rank() > 0 || inner.last().size >= kShortestDirectRun)) {
    inner.Yield(outer);
  }
  if (outer.rank() > 1) {
    outer.Sort(arrays_);
    outer.Merge(arrays_);
  }
  if (inner.rank() == 0) AppendEmpty(inner, 1);
  if (outer.rank() == 0) AppendEmpty(outer, 1);
}

void Layout::Place(const Context& context, std::span<const Axis> axes, Side& side) {
  context.binding.ForEachDimension(axes, [&](int number, int /*position*/) {
    by_number_[number] = nullptr;
    const int64_t size = context.binding.size(number);
    if (size == 1) return;
    by_number_[number] = &storage_[used_];
    AppendEmpty(side, size);
  });
}

void Layout::AppendEmpty(Side& side, int64_t size) {
  Dimension& dimension = storage_[used_++];
  dimension.size = size;
  std::fill_n(dimension.strides.begin(), arrays_.size(), 0);
  side.Append(dimension);
}

void Layout::ReadStrides(const Context& context, const Slot& slot, int number) {
  const Binding& binding = context.binding;
  if (slot.home == Home::kIndex) {
    origins_[number] = nullptr;
    int64_t stride = binding.axis_sizes()[slot.id];
    binding.ForEachDimension({&slot.id, 1}, [&](int dimension, int /*position*/) {
      if (by_number_[dimension] == nullptr || stride == 0) return;
      by_number_[dimension]->strides[number] = stride /= binding.size(dimension);
    });
    return;
  }

  const Lookup* lookup = slot.home == Home::kLookup ? &context.kernel.lookups[slot.id] : nullptr;
  const size_t id = lookup != nullptr ? lookup->table : slot.id;
  const Array& array = binding.array(id);
  auto address_bits = reinterpret_cast<uintptr_t>(array.data);
  binding.ForEachDimension(binding.axes(id), [&](int dimension, int position) {
    if (lookup != nullptr && Binding::Belongs(dimension, lookup->axis)) return;
    if (by_number_[dimension] == nullptr) return;
    by_number_[dimension]->strides[number] = array.strides[position];
    address_bits |= static_cast<uintptr_t>(array.strides[position]);
  });
  origins_[number] = static_cast<std::byte*>(array.data);
  aligned_[number] = (address_bits & (SizeOf(array.dtype) - 1)) == 0;
}

}  // namespace lanewise
