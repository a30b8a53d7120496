#include "runtime/driver/lookup.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>

#include "runtime/driver/gather.h"
#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

// Runs a job whose positions are of another type, a few at a time.
template <class Read>
void GatherWidened(const Target& target, const GatherJob& job, Read read) {
  std::array<int64_t, 256> wide;
  GatherJob part = job;
  part.positions = reinterpret_cast<const std::byte*>(wide.data());
  part.positions_step = sizeof(int64_t);
  for (int64_t first = 0; first < job.count; first += part.count) {
    part.count = std::min<int64_t>(job.count - first, wide.size());
    part.to = job.to + first * job.to_step;
    part.table = job.table + first * job.table_step;
    for (int64_t i = 0; i < part.count; ++i) {
      wide[i] = read(job.positions + (first + i) * job.positions_step);
    }
    GatherRuns(target, part);
  }
}

// The table's stride along the axis that the lookup reads at its positions.
int64_t StrideOfPositions(const Binding& binding, const Lookup& lookup) {
  int64_t stride = 0;
  binding.ForEachDimension(binding.axes(lookup.table), [&](int dimension, int i) {
    if (Binding::Belongs(dimension, lookup.axis)) stride = binding.array(lookup.table).strides[i];
  });
  return stride;
}

}  // namespace

Status CheckPositions(const Kernel& kernel, const Binding& binding, const Target& target,
                      const Lookup& lookup) {
  if (binding.IsEmpty(binding.axes(lookup.positions))) return {};
  const Array& positions = binding.array(lookup.positions);
  const int64_t size = binding.axis_sizes()[lookup.axis];
  Box box;
  for (int i = positions.rank - 1; i >= 0; --i) {
    if (positions.strides[i] != 0) box.Wrap(positions.shape[i], {0, positions.strides[i], 0});
  }
  std::optional<int64_t> bad;
  WithReader(positions.dtype, [&]<class T>(Reader<T> read) {
    if (std::is_unsigned_v<T> && size > std::numeric_limits<T>::max()) return;
    box.ForEachLine([&](const Offsets& at, const Edge line) {
      const std::byte* first = static_cast<const std::byte*>(positions.data) + at.array;
      const bool are_adjacent = line.strides.array == read.kBytes;
      if (are_adjacent && AreAllBelow(target, positions.dtype, first, line.size, size)) return;
      for (int64_t i = 0; i < line.size && !bad; ++i) {
        const int64_t position = read(first + i * line.strides.array);
        if (position < 0 || position >= size) bad = position;
      }
    });
  });
  if (!bad) return {};
  return ArgumentError(StatusCode::kInvalidValue, kernel, lookup.positions, "holds the position ",
                       *bad, ", but axis '", kernel.axes[lookup.axis], "' of '",
                       kernel.parameters[lookup.table].name, "' has size ", size);
}

void Gather(const Context& context, const Lookup& lookup, Box& box, std::byte* buffer,
            const std::byte* table, const std::byte* positions, bool streams) {
  const Binding& binding = context.binding;
  const int64_t size = SizeOf(binding.array(lookup.table).dtype);
  const int64_t stride = StrideOfPositions(binding, lookup);
  // Adjacent elements that share a position are copied as one run.
  const Edge line = box.innermost();
  const bool runs =
      line.strides.positions == 0 && line.strides.array == size && line.strides.buffer == size;
  const DType position_type = binding.array(lookup.positions).dtype;
  const auto gather = [&](const Offsets& at, const Edge& edge) {
    const GatherJob job = {.to = buffer + at.buffer,
                           .to_step = edge.strides.buffer,
                           .table = table + at.array,
                           .table_step = edge.strides.array,
                           .stride = stride,
                           .positions = positions + at.positions,
                           .positions_step = edge.strides.positions,
                           .count = edge.size,
                           .bytes = runs ? line.size * size : size,
                           .streams = streams};
    if (!runs && job.to_step == size) return GatherElements(context.target, position_type, job);
    if (position_type == DType::kI64) return GatherRuns(context.target, job);
    WithReader(position_type, [&](auto read) { GatherWidened(context.target, job, read); });
  };
  if (!runs) return box.ForEachLine(gather);
  box.ForEachFace(
      [&](const Offsets& at, const Edge& rows, const Edge& /*run*/) { gather(at, rows); });
}

void Locate(const Context& context, const Lookup& lookup, Box& box, std::byte* buffer,
            const std::byte* table, const std::byte* positions) {
  const int64_t stride = StrideOfPositions(context.binding, lookup);
  WithReader(context.binding.array(lookup.positions).dtype, [&](auto read) {
    box.ForEachElement([&](const Offsets& at) {
      const std::byte* element = table + at.array + read(positions + at.positions) * stride;
      __builtin_prefetch(element);
      std::memcpy(buffer + at.buffer, static_cast<const void*>(&element), sizeof(element));
    });
  });
}

}  // namespace lanewise
