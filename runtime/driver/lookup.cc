#include "runtime/driver/lookup.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>

#include "runtime/driver/copy.h"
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

// Where a lookup reads and writes.
struct Gathering {
  std::byte* buffer;
  const std::byte* table;
  const std::byte* positions;
  int64_t stride;  // Of the table, along the axis that is looked up.
};

// Calls `copy(to, from)` at each step along `edge`. Out of line, it has the registers to itself.
template <class Read, class Copy>
[[gnu::noinline]] void GatherAlong(const Gathering memory, const Offsets& at, const Edge edge,
                                   Read read, Copy copy) {
  std::byte* to = memory.buffer + at.buffer;
  const std::byte* table = memory.table + at.array;
  const std::byte* positions = memory.positions + at.positions;
  for (int64_t i = 0; i < edge.size; ++i) {
    const Offsets step = Offsets().After(i, edge.strides);
    copy(to + step.buffer, table + step.array + read(positions + step.positions) * memory.stride);
  }
}

// Calls `visit` with a function that copies `bytes`. Short runs are common, and a call would cost
// more than they do.
template <size_t kPiece = 32, class Visit>
void WithCopier(const Target& target, size_t bytes, const Visit& visit) {
  if (kPiece == 32 && bytes > 2 * kPiece) {
    visit([bytes, copy = RunCopierFor(target)](std::byte* to, const std::byte* from) {
      copy(to, from, static_cast<int64_t>(bytes));
    });
  } else if (kPiece <= 8 && bytes == kPiece) {
    visit([](std::byte* to, const std::byte* from) { std::memcpy(to, from, kPiece); });
  } else if constexpr (kPiece > 1) {
    if (bytes < kPiece) return WithCopier<kPiece / 2>(target, bytes, visit);
    visit([last = bytes - kPiece](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, kPiece);
      std::memcpy(to + last, from + last, kPiece);
    });
  }
}

}  // namespace

Status CheckPositions(const Kernel& kernel, const Binding& binding, const Lookup& lookup) {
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
      if (line.strides.array == read.kBytes ? AllBelow<T>(size, line.size, adjacent)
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
            const std::byte* table, const std::byte* positions) {
  const Binding& binding = context.binding;
  const Array& array = binding.array(lookup.table);
  const int64_t size = SizeOf(array.dtype);
  int64_t stride = 0;
  binding.ForEachDimension(binding.axes(lookup.table), [&](int dimension, int i) {
    if (Binding::Belongs(dimension, lookup.axis)) stride = array.strides[i];
  });
  const Gathering memory = {buffer, table, positions, stride};
  // Adjacent elements that share a position are copied as one run.
  const Edge line = box.innermost();
  const bool runs =
      line.strides.positions == 0 && line.strides.array == size && line.strides.buffer == size;
  WithReader(binding.array(lookup.positions).dtype, [&](auto read) {
    WithCopier(context.target, runs ? line.size * size : size, [&](auto copy) {
      box.ForEachFace([&](const Offsets& at, const Edge& rows, const Edge& columns) {
        for (int64_t row = 0; row < (runs ? 1 : rows.size); ++row) {
          GatherAlong(memory, at.After(row, rows.strides), runs ? rows : columns, read, copy);
        }
      });
    });
  });
}

}  // namespace lanewise
