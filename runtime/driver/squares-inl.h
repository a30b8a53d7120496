// Transposes squares of elements in x86's registers.
#if defined(LANEWISE_RUNTIME_DRIVER_SQUARES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_DRIVER_SQUARES_INL_H_
#undef LANEWISE_RUNTIME_DRIVER_SQUARES_INL_H_
#else
#define LANEWISE_RUNTIME_DRIVER_SQUARES_INL_H_
#endif

#include <array>
#include <cstddef>

#include "hwy/highway.h"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each vector has a row of one or more squares of `kSide`, side by side, and gets a column of each.
// A row fills at least one block of 16 bytes. Shuffles within blocks are the cheaper ones.
template <class V, size_t kSide>
HWY_INLINE void TransposeSquares(std::array<V, kSide>& rows) {
  const hn::DFromV<V> d;
  constexpr size_t kBlock = 16 / sizeof(hn::TFromV<V>);
  HWY_UNROLL(4)
  for (size_t round = 1; round < kBlock; round *= 2) {
    const auto before = rows;
    HWY_UNROLL(16)
    for (size_t i = 0; i < kSide; i += 2) {
      const size_t first = i / kBlock * kBlock + i % kBlock / 2;
      rows[i] = hn::InterleaveLower(d, before[first], before[first + kBlock / 2]);
      rows[i + 1] = hn::InterleaveUpper(d, before[first], before[first + kBlock / 2]);
    }
  }
  HWY_UNROLL(2)
  for (size_t apart = kBlock; apart < kSide; apart *= 2) {
    HWY_UNROLL(16)
    for (size_t i = 0; i < kSide; ++i) {
      if ((i & apart) != 0) continue;
      const V a = rows[i];
      const V b = rows[i | apart];
      const bool are_halves = apart > kBlock;
      rows[i] = are_halves ? hn::ConcatLowerLower(d, b, a) : hn::InterleaveEvenBlocks(d, a, b);
      rows[i | apart] =
          are_halves ? hn::ConcatUpperUpper(d, b, a) : hn::InterleaveOddBlocks(d, a, b);
    }
  }
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
