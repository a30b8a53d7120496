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

// Reads one position from any address.
template <class T>
struct Reader {
  static constexpr int64_t kBytes = sizeof(T);

  int64_t operator()(const std::byte* address) const {
    T position;
    std::memcpy(&position, address, sizeof(T));
    return position;
  }
};

template <class Visit>
void WithReader(DType dtype, const Visit& visit) {
  VisitType(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) visit(Reader<T>());
  });
}

// Whether `count` positions of type T are all in [0, size). It works in lanes of that type, and
// does not compare, which SSE2 cannot in 64 bits.
template <class T, class Position>
bool AllBelow(int64_t size, int64_t count, const Position& position) {
  using Bits = std::make_unsigned_t<T>;
  if (size == 0) return false;
  const auto last = static_cast<Bits>(std::min<int64_t>(size - 1, std::numeric_limits<T>::max()));
  Bits borrows = 0;  // Out of the top bit of `last - value`.
  for (int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<Bits>(position(i));
    const auto difference = static_cast<Bits>(last - value);
    borrows |=
        std::is_signed_v<T> ? value | difference : (~last & value) | ((~last | value) & difference);
  }
  return borrows >> (std::numeric_limits<Bits>::digits - 1) == 0;
}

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
    box.ForEachLine([&](const Offsets& at, const Edge line) {
      const std::byte* first = static_cast<const std::byte*>(positions.data) + at.array;
      const auto at_step = [&](int64_t i) { return read(first + i * line.strides.array); };
      // With a constant stride the compiler vectorises the loop.
      const auto adjacent = [&](int64_t i) { return read(first + i * read.kBytes); };
      const auto are_adjacent_below = [&] {
        if constexpr (std::is_same_v<T, int64_t>)
          return AreAllBelow(target, first, line.size, size);
        return AllBelow<T>(size, line.size, adjacent);
      };
      if (line.strides.array == read.kBytes ? are_adjacent_below()
                                            : AllBelow<T>(size, line.size, at_step)) {
        return;
      }
      for (int64_t i = 0; !bad; ++i) {
        if (at_step(i) < 0 || at_step(i) >= size) bad = at_step(i);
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
