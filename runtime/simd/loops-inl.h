// What the loop skeletons are built from.
#if defined(LANEWISE_RUNTIME_SIMD_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_LOOPS_INL_H_
#undef LANEWISE_RUNTIME_SIMD_LOOPS_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_LOOPS_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "hwy/highway.h"
#include "runtime/simd/cursor-inl.h"

// Keeps the compiler from unrolling or vectorising a loop again, which only costs compile time.
#if HWY_COMPILER_CLANG
#define LANEWISE_AS_WRITTEN _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define LANEWISE_AS_WRITTEN _Pragma("GCC unroll 1")
#endif

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// How many vectors to have in flight: 1, 2 or 4.
template <int kVectors>
using Unroll = std::integral_constant<int, kVectors>;

// Calls `body` with each number below `kCount` as a type.
template <int kCount, class Body>
HWY_INLINE void Repeat(const Body& body) {
  [&]<int... kEach>(std::integer_sequence<int, kEach...>) LANEWISE_INLINE {
    (body(std::integral_constant<int, kEach>()), ...);
  }(std::make_integer_sequence<int, kCount>());
}

// Calls `visit(cursor)` for each vector of a line from `i` on. Where masks are cheap, one copy of
// the visitor serves the whole vectors and the last, and its mask is made only twice.
template <class Op, bool kAcross, class Visit>
HWY_INLINE void ForVectors(int64_t line, int64_t i, int64_t width, const Visit& visit) {
  using Partial = Cursor<Op, kAcross, true>;
  const int64_t lanes = Op::count();
  if constexpr (kCheapMasks) {
    LANEWISE_AS_WRITTEN
    while (i < width) {
      const int64_t count = std::min(lanes, width - i);
      LANEWISE_AS_WRITTEN
      for (; i <= width - count; i += lanes) visit(Partial::Within(width, line, i, count));
    }
  } else {
    LANEWISE_AS_WRITTEN
    for (; i + lanes <= width; i += lanes) visit(Cursor<Op, kAcross, false>{line, i});
    if (i < width) visit(Partial::Within(width, line, i, width - i));
  }
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
