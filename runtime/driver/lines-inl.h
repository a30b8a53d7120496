// Copies lines of adjacent elements. Each function returns false, having done nothing, for a shape
// that it does not suit.
#if defined(LANEWISE_RUNTIME_DRIVER_LINES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_DRIVER_LINES_INL_H_
#undef LANEWISE_RUNTIME_DRIVER_LINES_INL_H_
#else
#define LANEWISE_RUNTIME_DRIVER_LINES_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hwy/highway.h"
#include "runtime/simd/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// `height` lines of `width` adjacent elements, and where their copies go. Strides are in elements.
template <class T>
struct Lines {
  const T* from;
  int64_t from_stride;
  T* to;
  int64_t to_stride;
  int64_t height;
  int64_t width;
  bool is_far = false;  // As for Copy.
};

// Copies the first of `count` elements, each from `address_of(i)`, into adjacent ones, and returns
// how many. A CPU can load more often than it can store, so they are joined in a register first.
template <class T, bool kIsFar = false, class AddressOf>
HWY_INLINE int64_t Collect(std::byte* to, int64_t count, const AddressOf& address_of) {
  int64_t i = 0;
  if constexpr (!HWY_HAVE_SCALABLE && HWY_TARGET != HWY_SSE2) {
    const hn::Full128<T> d;
    constexpr int64_t kLanes = hn::MaxLanes(d);
    for (; i + kLanes <= count; i += kLanes) {
      if constexpr (kIsFar) FetchAhead(address_of(i));
      auto joined = hn::Zero(d);
      HWY_UNROLL(16)
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        T element;
        std::memcpy(&element, address_of(i + lane), sizeof(T));
        joined = hn::InsertLane(joined, lane, element);
      }
      const hn::Full128<uint8_t> bytes;
      hn::StoreU(hn::BitCast(bytes, joined), bytes, reinterpret_cast<uint8_t*>(to + i * sizeof(T)));
    }
  }
  return i;
}

// Fills lines of at least one vector with `vector(d, line, i)`. The last vector overlaps the one
// before it.
template <class T, class D, class Vector>
HWY_INLINE void FillLines(D d, const Lines<T> lines, const Vector& vector) {
  const int64_t lanes = hn::Lanes(d);
  const int64_t last = lines.width - lanes;
  const auto for_lines = [&](const auto& fill_before_last) HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(2)
    for (int64_t line = 0; line < lines.height; ++line) {
      const T* from = lines.from + line * lines.from_stride;
      T* to = lines.to + line * lines.to_stride;
      fill_before_last(from, to);
      hn::StoreU(vector(d, from, last), d, to + last);
    }
  };
  if (last <= lanes) {
    return for_lines([&](const T* from, T* to) HWY_ATTR { hn::StoreU(vector(d, from, 0), d, to); });
  }
  for_lines([&](const T* from, T* to) HWY_ATTR {
    for (int64_t i = 0; i < last; i += lanes) hn::StoreU(vector(d, from, i), d, to + i);
  });
}

// The same with the widest vectors that fit; false if even two lanes do not.
template <class T, size_t kMostLanes = 64 / sizeof(T), class Vector>
HWY_INLINE bool FillLinesOfAnyWidth(const Lines<T>& lines, const Vector& vector) {
  const hn::CappedTag<T, kMostLanes> d;
  if (lines.width >= static_cast<int64_t>(hn::Lanes(d))) {
    FillLines(d, lines, vector);
    return true;
  }
  if constexpr (kMostLanes > 2) return FillLinesOfAnyWidth<T, kMostLanes / 2>(lines, vector);
  return false;
}

// Copies short lines that lie close together, several to a vector. False if they do not, or if the
// target's masked loads and stores would touch what lies between them.
template <class T>
bool Respace(const Lines<T> lines) {
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    return false;
  } else {
    constexpr int64_t kMostLanes = 64 / sizeof(T);
    const hn::CappedTag<T, kMostLanes> d;
    const int64_t lanes = hn::Lanes(d);
    const int64_t widest = std::max(lines.from_stride, lines.to_stride);
    if (std::min(lines.from_stride, lines.to_stride) < lines.width || 2 * widest > lanes)
      return false;
    const int64_t at_once = lanes / widest;
    if (lines.height < 4 * at_once) return false;

    std::array<T, kMostLanes> is_source = {};
    std::array<T, kMostLanes> is_destination = {};
    std::array<T, kMostLanes> source_of = {};
    for (int64_t line = 0; line < at_once; ++line) {
      for (int64_t i = 0; i < lines.width; ++i) {
        is_source[line * lines.from_stride + i] = is_destination[line * lines.to_stride + i] = 1;
        source_of[line * lines.to_stride + i] = static_cast<T>(line * lines.from_stride + i);
      }
    }
    const auto loaded = hn::Ne(hn::LoadU(d, is_source.data()), hn::Zero(d));
    const auto stored = hn::Ne(hn::LoadU(d, is_destination.data()), hn::Zero(d));
    const auto order = hn::SetTableIndices(d, source_of.data());
    for (int64_t next = 0; next < lines.height; next += at_once) {
      const int64_t line = std::min(next, lines.height - at_once);
      const T* from = lines.from + line * lines.from_stride;
      FetchAhead(from);
      hn::BlendedStore(hn::TableLookupLanes(hn::MaskedLoad(loaded, d, from), order), stored, d,
                       lines.to + line * lines.to_stride);
    }
    return true;
  }
}

// Copies lines that are read forwards (step 1), backwards (-1) or from one element (0).
template <class T>
bool CopyLines(const Lines<T>& lines, int64_t step) {
  if (step == 1) {
    return FillLinesOfAnyWidth(
        lines, [](auto d, const T* from, int64_t i) HWY_ATTR { return hn::LoadU(d, from + i); });
  }
  if (step == 0) {
    return FillLinesOfAnyWidth(
        lines, [](auto d, const T* from, int64_t /*i*/) HWY_ATTR { return hn::Set(d, *from); });
  }
  const hn::ScalableTag<T> full;
  if (step != -1 || lines.width < static_cast<int64_t>(hn::Lanes(full))) return false;
  FillLines(full, lines, [](auto d, const T* from, int64_t i) HWY_ATTR {
    return hn::Reverse(d, hn::LoadU(d, from - i - (hn::Lanes(d) - 1)));
  });
  return true;
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
