#include "runtime/driver/lookup.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

// Calls `visit` with a function that reads one position of type `dtype` from any address.
template <class Visit>
void WithReader(DType dtype, const Visit& visit) {
  VisitType(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      visit([](const std::byte* address) {
        T position;
        std::memcpy(&position, address, sizeof(T));
        return int64_t{position};
      });
    }
  });
}

// Short lines are common, and a call of memcpy would cost more than they do.
template <size_t kPiece = 16>
[[gnu::always_inline]] inline void CopyBytes(std::byte* to, const std::byte* from, size_t bytes) {
  if (kPiece == 16 && bytes > 2 * kPiece) {
    std::memcpy(to, from, bytes);
  } else if (bytes >= kPiece) {
    std::memcpy(to, from, kPiece);
    std::memcpy(to + bytes - kPiece, from + bytes - kPiece, kPiece);
  } else if constexpr (kPiece > 1) {
    CopyBytes<kPiece / 2>(to, from, bytes);
  }
}

// Copies lines whose elements each have their own position.
template <size_t kSize, class Read>
void GatherEach(Box& box, std::byte* buffer, const std::byte* table, const std::byte* positions,
                int64_t stride, Read read) {
  box.ForEachElement([=](const Offsets& at) {
    std::memcpy(buffer + at.buffer, table + at.array + read(positions + at.positions) * stride,
                kSize);
  });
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
  WithReader(positions.dtype, [&](auto read) {
    box.ForEachLine([&](const Offsets& at, const Edge line) {
      const std::byte* first = static_cast<const std::byte*>(positions.data) + at.array;
      uint64_t greatest = 0;  // As unsigned, a negative position is greater than any valid one.
      for (int64_t i = 0; i < line.size; ++i) {
        greatest = std::max<uint64_t>(greatest, read(first + i * line.strides.array));
      }
      if (greatest >= static_cast<uint64_t>(size)) bad = static_cast<int64_t>(greatest);
    });
  });
  if (!bad) return {};
  return ArgumentError(StatusCode::kInvalidValue, kernel, lookup.positions, "holds the position ",
                       *bad, ", but axis '", kernel.axes[lookup.axis], "' of '",
                       kernel.parameters[lookup.table].name, "' has size ", size);
}

void Gather(const Binding& binding, const Lookup& lookup, Box& box, std::byte* buffer,
            const std::byte* table, const std::byte* positions) {
  const Array& array = binding.array(lookup.table);
  const int64_t size = SizeOf(array.dtype);
  int64_t stride = 0;
  binding.ForEachDimension(binding.axes(lookup.table), [&](int dimension, int i) {
    if (Binding::Belongs(dimension, lookup.axis)) stride = array.strides[i];
  });
  WithReader(binding.array(lookup.positions).dtype, [&](auto read) {
    const Offsets along = box.innermost().strides;
    if (along.positions == 0 && along.array == size && along.buffer == size) {
      return box.ForEachLine([=](const Offsets& at, const Edge& line) {
        const std::byte* from = table + at.array + read(positions + at.positions) * stride;
        CopyBytes(buffer + at.buffer, from, line.size * size);
      });
    }
    if (size == 1) return GatherEach<1>(box, buffer, table, positions, stride, read);
    if (size == 2) return GatherEach<2>(box, buffer, table, positions, stride, read);
    if (size == 4) return GatherEach<4>(box, buffer, table, positions, stride, read);
    return GatherEach<8>(box, buffer, table, positions, stride, read);
  });
}

}  // namespace lanewise
