#include "runtime/driver/layout.h"

#include <algorithm>
#include <cstdlib>

namespace lanewise {
namespace {

// A map with shorter runs than this packs several of them into one line. That fills its vectors,
// but costs a copy of each array.
int64_t ShortestDirectRun(const Stage& stage) { return stage.cost <= 6 * stage.arrays ? 8 : 32; }

// A pairwise stage cuts its tiles from a longer dimension, if the densest would give fewer rows and
// elements than these.
constexpr int64_t kFewestPairedRows = 48;
constexpr int64_t kSmallestPairedTile = 2048;

// The number of the array that a slot reads or writes.
size_t IdOf(const Context& context, const Slot& slot) {
  return slot.home == Home::kLookup ? context.kernel.lookups[slot.id].table : slot.id;
}

}  // namespace

Layout::Layout(const Context& context, const Stage& stage, const Array* a, const Array* b)
    : arrays_(stage.slots.first(stage.arrays)) {
  Place(context.binding, stage.outer, outer);
  Place(context.binding, stage.inner, inner);
  for (int i = 0; i < stage.arrays; ++i) {
    const Home home = arrays_[i].home;
    origins_[i] = 0;
    aligned_[i] = true;
    if (home == Home::kIndex) {
      ReadIndex(context.binding, i);
    } else if (home != Home::kSums) {
      ReadArray(context, i, home != Home::kFactor ? nullptr : (i == stage.product->a ? a : b));
    }
  }

  for (int i = 0; i < stage.arrays; ++i) weights_[i] = WeightOf(i);
  const auto density = [&](const Dimension& dimension) { return Density(dimension); };

  if (context.binding.IsEmpty(stage.inner)) {
    inner = Side();
    AppendEmpty(inner, 0);
  }
  if (inner.rank() > 1) {
    if (!stage.counts) inner.Sort(density);
    inner.Merge(arrays_);
  }
  // Without a reduction, any dimension can count as rows.
  if (!stage.reduces && inner.rank() > 1 &&
      (outer.rank() > 0 || stage.product != nullptr ||
       inner.last().size >= ShortestDirectRun(stage))) {
    inner.Yield(outer);
  }
  if (outer.rank() > 1) {
    outer.Sort(density);
    outer.Merge(arrays_);
  }
  if (stage.is_pairwise && MakesPairs() &&
      outer.last().size < std::min(outer[outer.rank() - 2].size, kFewestPairedRows) &&
      inner.Size() < kSmallestPairedTile / outer.last().size) {
    outer.SwapLastTwo();
  }
  if (inner.rank() == 0) AppendEmpty(inner, 1);
  if (outer.rank() == 0) AppendEmpty(outer, 1);
}

Layout::Layout(const Stage& stage, const Window& window)
    : arrays_(stage.slots.first(stage.arrays)) {
  Dimension& rows = AppendEmpty(outer, window.height);
  Dimension& columns = AppendEmpty(inner, window.width);
  for (int i = 0; i < stage.arrays; ++i) {
    rows.strides[i] = window.rows.strides[i];
    columns.strides[i] = window.columns.strides[i];
    origins_[i] = window.whole.origins_[i];
    aligned_[i] = window.whole.aligned_[i];
    weights_[i] = window.whole.weights_[i];
  }
  const SlotId sums = stage.product->sums;
  rows.strides[sums] = window.sums_stride;
  columns.strides[sums] = SizeOf(arrays_[sums].dtype);
}

void Layout::Rebase(const Context& context) {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (arrays_[i].home == Home::kIndex) continue;
    const void* data = context.binding.array(IdOf(context, arrays_[i])).data;
    // A store would take the cache line away from the other workers.
    if (At(static_cast<int>(i), 0) != data) origins_[i] = reinterpret_cast<intptr_t>(data);
  }
}

Layout::Denseness Layout::Density(const Dimension& dimension) const {
  Denseness density = {0, 0};
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (arrays_[i].home == Home::kIndex) continue;
    const int64_t stride = std::abs(dimension.strides[i]);
    if (stride == SizeOf(arrays_[i].dtype)) density.adjacent += weights_[i];
    density.closeness -= static_cast<double>(stride) * (weights_[i] + 0x1p-10);
  }
  return density;
}

bool Layout::MakesPairs() const {
  if (outer.rank() < 2) return false;
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const bool has_both = outer.last().strides[i] != 0 && outer[outer.rank() - 2].strides[i] != 0;
    if (has_both && arrays_[i].extent == Extent::kElements) return false;
  }
  return true;
}

// The traffic that a slot causes for each element: none if it is broadcast, as it stays in cache.
uint8_t Layout::WeightOf(int number) const {
  const Slot& slot = arrays_[number];
  if (slot.extent != Extent::kElements || slot.group != 0) return 0;
  // Across its lines a lookup goes an element at a time, which costs more than any transposition.
  if (slot.home == Home::kLookup) return static_cast<uint8_t>(8 * SizeOf(slot.dtype));
  for (int i = 0; i < inner.rank(); ++i) {
    if (inner[i].strides[number] == 0) return 0;
  }
  return static_cast<uint8_t>(SizeOf(slot.dtype) * (slot.written ? 2 : (slot.read ? 1 : 0)));
}

void Layout::Place(const Binding& binding, std::span<const Axis> axes, Side& side) {
  binding.ForEachDimension(axes, [&](int number, int /*position*/) {
    if (binding.size(number) == 1) return;
    placed_ |= 1U << number;
    by_number_[number] = &AppendEmpty(side, binding.size(number));
  });
}

Dimension& Layout::AppendEmpty(Side& side, int64_t size) {
  Dimension& dimension = storage_[used_++];
  dimension.size = size;
  std::fill_n(dimension.strides.begin(), arrays_.size(), 0);
  side.Append(dimension);
  return dimension;
}

void Layout::ReadIndex(const Binding& binding, int slot) {
  const Axis& axis = arrays_[slot].id;
  int64_t stride = binding.axis_sizes()[axis];
  binding.ForEachDimension({&axis, 1}, [&](int number, int /*position*/) {
    if ((placed_ >> number & 1U) == 0 || stride == 0) return;
    by_number_[number]->strides[slot] = stride /= binding.size(number);
  });
}

void Layout::ReadArray(const Context& context, int slot, const Array* stand_in) {
  const Binding& binding = context.binding;
  const bool looks_up = arrays_[slot].home == Home::kLookup;
  const Lookup* lookup = looks_up ? &context.kernel.lookups[arrays_[slot].id] : nullptr;
  const size_t id = IdOf(context, arrays_[slot]);
  const Array& array = stand_in != nullptr ? *stand_in : binding.array(id);
  int64_t address_bits = origins_[slot] = reinterpret_cast<intptr_t>(array.data);
  binding.ForEachDimension(binding.axes(id), [&](int number, int position) {
    if (looks_up && Binding::Belongs(number, lookup->axis)) {
      address_bits |= array.strides[position];
    } else if ((placed_ >> number & 1U) != 0) {
      address_bits |= by_number_[number]->strides[slot] = array.strides[position];
    }
  });
  aligned_[slot] = (address_bits & (SizeOf(array.dtype) - 1)) == 0;
}

}  // namespace lanewise
