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

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// Calls `transpose(from, to)` for each block of `kHeight` lines of `kWidth` elements. Finishes with
// each cache line of the sparser side before moving on. The last blocks overlap those before.
template <int64_t kHeight, int64_t kWidth, class T, class Transposer>
HWY_INLINE bool ForBlocks(const Lines<T> lines, const Transposer& transpose) {
  const auto [from, from_stride, to, to_stride, height, width] = lines;
  if (height < kHeight || width < kWidth) return false;
  const auto block = [&](int64_t next_line, int64_t next_element) HWY_ATTR {
    const int64_t j = std::min(next_line, lines.height - kHeight);
    const int64_t i = std::min(next_element, lines.width - kWidth);
    transpose(lines.from + j * lines.from_stride + i, lines.to + i * lines.to_stride + j);
  };
  // The hardware cannot guess that the next lines are wanted, if they are far from these.
  const auto prefetch = [](const T* first, int64_t stride, int64_t count, int64_t element) {
    constexpr int64_t kLine = 64 / sizeof(T);
    if (std::abs(stride) <= kLine || element % kLine != 0) return;
    for (int64_t i = 0; i < count; ++i) __builtin_prefetch(first + i * stride + element, 0, 2);
  };
  // Each of a few lines is a stream that the hardware does follow.
  constexpr int64_t kFewLines = 16;
  if (width <= kFewLines) {
    for (int64_t i = 0; i < width; i += kWidth) {
      HWY_UNROLL(2)
      for (int64_t j = 0; j < height; j += kHeight) block(j, i);
    }
  } else if (height <= kFewLines) {
    for (int64_t j = 0; j < height; j += kHeight) {
      HWY_UNROLL(2)
      for (int64_t i = 0; i < width; i += kWidth) block(j, i);
    }
  } else if (std::abs(from_stride) > std::abs(to_stride)) {
    for (int64_t j = 0; j < height; j += kHeight) {
      for (int64_t i = 0; i < width; i += kWidth) {
        prefetch(from + (j + kHeight) * from_stride, from_stride, kHeight, i);
        block(j, i);
      }
    }
  } else {
    for (int64_t i = 0; i < width; i += kWidth) {
      for (int64_t j = 0; j < height; j += kHeight) {
        prefetch(to + (i + kWidth) * to_stride, to_stride, kWidth, j);
        block(j, i);
      }
    }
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
    HWY_UNROLL(4)
    for (int64_t round = 1; round < kSide; round *= 2) {
      const auto before = rows;
      HWY_UNROLL(8)
      for (int64_t i = 0; i < kSide / 2; ++i) {
        rows[2 * i] = hn::InterleaveLower(D(), before[i], before[i + kSide / 2]);
        rows[2 * i + 1] = hn::InterleaveUpper(D(), before[i], before[i + kSide / 2]);
      }
    }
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
  if (TransposeRecords<true>(lines) || TransposeRecords<false>(lines) || TransposeWide(lines)) {
    return true;
  }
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
