// Transposes lines of adjacent elements: element i of line j becomes element j of line i.
#if defined(LANEWISE_RUNTIME_DRIVER_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_DRIVER_TRANSPOSE_INL_H_
#undef LANEWISE_RUNTIME_DRIVER_TRANSPOSE_INL_H_
#else
#define LANEWISE_RUNTIME_DRIVER_TRANSPOSE_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "hwy/highway.h"
#include "runtime/driver/lines-inl.h"
#include "runtime/driver/records-inl.h"
#include "runtime/driver/riffle-inl.h"
#include "runtime/driver/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// One direction through the lines. Strides are in elements.
struct Direction {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};

// What the hardware cannot guess is wanted next: for each line `major` of a strip, and each cache
// line's worth of `minor`, the element at `first` plus their strides. Nothing if `first` is null.
template <class T>
struct Wanted {
  const T* first = nullptr;
  int64_t major_stride = 0;
  int64_t minor_stride = 0;
};

// Calls `transpose(from, to)` for each block of `kMajor` by `kMinor`, a strip along `minor` at a
// time. The last blocks overlap those before.
template <int64_t kMajor, int64_t kMinor, class T, class Transposer>
HWY_INLINE void ForStrips(const Lines<T> lines, const Direction major, const Direction minor,
                          const Wanted<T> wanted, const Transposer& transpose) {
  constexpr int64_t kLine = std::max<int64_t>(64 / sizeof(T), kMinor);
  for (int64_t next = 0; next < major.size; next += kMajor) {
    const int64_t strip = std::min(next, major.size - kMajor);
    const auto block = [&](int64_t i) HWY_ATTR __attribute__((always_inline)) {
      transpose(lines.from + strip * major.from_stride + i * minor.from_stride,
                lines.to + strip * major.to_stride + i * minor.to_stride);
    };
    int64_t i = 0;
    HWY_UNROLL(1)
    for (; i + kLine <= minor.size; i += kLine) {
      for (int64_t line = next; wanted.first != nullptr && line < next + kMajor; ++line) {
        __builtin_prefetch(wanted.first + line * wanted.major_stride + i * wanted.minor_stride, 0,
                           2);
      }
      HWY_UNROLL(4)
      for (int64_t within = 0; within < kLine; within += kMinor) block(i + within);
    }
    HWY_UNROLL(1)
    for (; i < minor.size; i += kMinor) block(std::min(i, minor.size - kMinor));
  }
}

// The same for blocks of `kHeight` lines of `kWidth` elements. Finishes with each cache line of the
// sparser side before moving on.
template <int64_t kHeight, int64_t kWidth, class T, class Transposer>
HWY_INLINE bool ForBlocks(const Lines<T> lines, const Transposer& transpose) {
  if (lines.height < kHeight || lines.width < kWidth) return false;
  const Direction down = {lines.height, lines.from_stride, 1};
  const Direction along = {lines.width, 1, lines.to_stride};
  constexpr int64_t kFewLines = 16;
  constexpr int64_t kLine = 64 / sizeof(T);
  Wanted<T> wanted;
  bool goes_down = lines.width > kFewLines;
  if (std::min(lines.height, lines.width) > kFewLines) {  // The next strip.
    goes_down = std::abs(lines.from_stride) > std::abs(lines.to_stride);
    wanted = goes_down ? Wanted<T>{lines.from + kHeight * lines.from_stride, lines.from_stride, 1}
                       : Wanted<T>{lines.to + kWidth * lines.to_stride, lines.to_stride, 1};
  } else if (lines.is_far) {  // Each strip's share of the short lines that follow these.
    wanted = goes_down ? Wanted<T>{lines.to + lines.width * lines.to_stride, kLine, lines.to_stride}
                       : Wanted<T>{lines.from + lines.height * lines.from_stride, kLine,
                                   lines.from_stride};
  }
  if (goes_down) {
    ForStrips<kHeight, kWidth>(lines, down, along, wanted, transpose);
  } else {
    ForStrips<kWidth, kHeight>(lines, along, down, wanted, transpose);
  }
  return true;
}

template <class D, class T>
HWY_INLINE void Transpose4x4(D d, const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  const auto a = hn::LoadU(d, from);
  const auto b = hn::LoadU(d, from + from_stride);
  const auto c = hn::LoadU(d, from + 2 * from_stride);
  const auto e = hn::LoadU(d, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveWholeLower(d, a, c);
  const auto ac_high = hn::InterleaveWholeUpper(d, a, c);
  const auto be_low = hn::InterleaveWholeLower(d, b, e);
  const auto be_high = hn::InterleaveWholeUpper(d, b, e);
  hn::StoreU(hn::InterleaveWholeLower(d, ac_low, be_low), d, to);
  hn::StoreU(hn::InterleaveWholeUpper(d, ac_low, be_low), d, to + to_stride);
  hn::StoreU(hn::InterleaveWholeLower(d, ac_high, be_high), d, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveWholeUpper(d, ac_high, be_high), d, to + 3 * to_stride);
}

// Transposes two 16-byte squares at once, one in each half of the vectors, which halves the stores.
template <class T>
bool TransposeWide([[maybe_unused]] const Lines<T>& lines) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  constexpr int64_t kSide = 16 / sizeof(T);
  using D = hn::FixedTag<T, 2 * kSide>;
  const int64_t from_stride = lines.from_stride;
  const int64_t to_stride = lines.to_stride;
  return ForBlocks<2 * kSide, kSide>(lines, [=](const T* from, T* to) HWY_ATTR {
    const hn::Half<D> half;
    std::array<hn::Vec<D>, kSide> rows;
    HWY_UNROLL(16)
    for (int64_t i = 0; i < kSide; ++i) {
      rows[i] = hn::Combine(D(), hn::LoadU(half, from + (i + kSide) * from_stride),
                            hn::LoadU(half, from + i * from_stride));
    }
    TransposeSquares(rows);
    HWY_UNROLL(16)
    for (int64_t i = 0; i < kSide; ++i) hn::StoreU(rows[i], D(), to + i * to_stride);
  });
#else
  return false;
#endif
}

// False if the shape suits no vector method; what was written is then to be written again.
template <class T>
bool Transpose(const Lines<T>& lines) {
  if (TransposeRecords<true>(lines) || TransposeRecords<false>(lines)) return true;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (TransposeWholeVectors(lines)) return true;
#endif
  if (TransposeWide(lines)) return true;
  using D = hn::CappedTag<T, 4>;
  if constexpr (hn::MaxLanes(D()) == 4) {
    const int64_t from_stride = lines.from_stride;
    const int64_t to_stride = lines.to_stride;
    return hn::Lanes(D()) == 4 && ForBlocks<4, 4>(lines, [=](const T* from, T* to) HWY_ATTR {
             Transpose4x4(D(), from, from_stride, to, to_stride);
           });
  }
  return false;
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
