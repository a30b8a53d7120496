#include "runtime/driver/dense_table.h"

#include <algorithm>

#include "runtime/driver/copy.h"

namespace lanewise {
namespace {

constexpr int64_t kShortestRow = 8;
constexpr int64_t kMostBytes = 16 << 20;

// Whether the table is a matrix with strided rows, of which the call reads at least as many as it
// has.
bool IsWorthCopying(const Binding& binding, const Lookup& lookup) {
  const Array& table = binding.array(lookup.table);
  const std::span<const Axis> axes = binding.axes(lookup.table);
  if (axes.size() != 2 || axes[0] != lookup.axis || binding.footprint(lookup.table).empty()) {
    return false;
  }
  const int64_t size = SizeOf(table.dtype);
  int64_t reads = 1;
  for (const Axis axis : binding.axes(lookup.positions)) {
    if (axis == axes[1]) return false;
    reads *= binding.axis_sizes()[axis];
  }
  return table.strides[1] != size && table.shape[1] >= kShortestRow && reads >= table.shape[0] &&
         table.shape[0] * table.shape[1] <= kMostBytes / size;
}

}  // namespace

bool DenseTable::Replace(const Kernel& kernel, const Target& target, Binding& binding) {
  if (kernel.plan != "map") return false;  // Strides have a say in the order of summation.
  const auto lookup = std::ranges::find_if(
      kernel.lookups, [&](const Lookup& one) { return IsWorthCopying(binding, one); });
  if (lookup == kernel.lookups.end()) return false;
  const Array& table = binding.array(lookup->table);
  const int64_t size = SizeOf(table.dtype);
  strides_ = {table.shape[1] * size, size};
  if (!elements_.Reserve(table.shape[0] * strides_[0]).ok()) return false;
  CopyInOrder(target, table, elements_.data());
  array_ = {elements_.data(), table.dtype, false, 2, table.shape, strides_.data()};
  binding.Attach(lookup->table, array_, kernel.parameters[lookup->table].axes);
  return true;
}

}  // namespace lanewise
