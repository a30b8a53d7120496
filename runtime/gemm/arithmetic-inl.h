// The kinds of arithmetic: what a word holds, and how words are multiplied into a sum.
#if defined(LANEWISE_RUNTIME_GEMM_ARITHMETIC_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_GEMM_ARITHMETIC_INL_H_
#undef LANEWISE_RUNTIME_GEMM_ARITHMETIC_INL_H_
#else
#define LANEWISE_RUNTIME_GEMM_ARITHMETIC_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/gemm/vectors-inl.h"

#undef LANEWISE_BYTE_DOT
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL) || HWY_TARGET_IS_SVE || HWY_TARGET == HWY_NEON_BF16
#define LANEWISE_BYTE_DOT 1
#else
#define LANEWISE_BYTE_DOT 0
#endif

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {

// Words of every kind travel in vectors of the sum's type.
template <class SumT, class AElementT, class BElementT>
struct Arithmetic {
  using Sum = SumT;
  using AElement = AElementT;
  using BElement = BElementT;
  using D = hn::ScalableTag<Sum>;
  static constexpr int kWordBytes = sizeof(Sum);
  static constexpr int kGroup = kWordBytes / sizeof(BElement);
  // One instruction rounds any block's sums to bf16 correctly.
  static constexpr bool kRounds = false;

  // A tile's sums, a row of B and a word of A fill 29 of 32 registers, or 15 of 16. Where the
  // multiplication is emulated, a larger tile would only be more code.
  static constexpr bool kEmulated = HWY_TARGET == HWY_EMU128 || std::is_same_v<Sum, int64_t>;
  // For RVV, clang gives every row's word a register of its own.
  static constexpr int kTileRows = kEmulated ? 2 : HWY_TARGET == HWY_RVV ? 4 : 6;
  // x86's dot instructions take up to 6 cycles, and two start in each.
  static constexpr int kThinTileRows = kEmulated ? 2 : HWY_ARCH_X86 && kGroup > 1 ? 12 : 8;
  static constexpr int kTileVectors = HWY_REGISTERS == 32 && !kEmulated ? 4 : 2;
};

template <class T>
struct Plain : Arithmetic<T, T, T> {
  template <class V>
  static HWY_INLINE V MulAdd(V a, V b, V sum) {
    return hn::MulAdd(a, b, sum);
  }
};

#if HWY_NATIVE_DOT_BF16
struct BF16Pairs : Arithmetic<float, hwy::bfloat16_t, hwy::bfloat16_t> {
  // x86's rounding flushes subnormals, but its dot instruction leaves none.
  static constexpr bool kRounds = true;

  template <class V>
  static HWY_INLINE V MulAdd(V a, V b, V sum) {
    const hn::Repartition<hwy::bfloat16_t, D> pairs;
    const auto x = hn::BitCast(pairs, a);
    const auto y = hn::BitCast(pairs, b);
#if HWY_ARCH_ARM
    // Arm's bf16 dot rounds to odd, which doubles a sum's error. Its multiply-adds round to
    // nearest.
    return hn::MulOddAdd(D(), y, x, hn::MulEvenAdd(D(), y, x, sum));
#else
    V unused = hn::Zero(D());  // The native instruction needs only one sum.
    return hn::ReorderWidenMulAccumulate(D(), y, x, sum, unused);
#endif
  }
};
#endif

#if LANEWISE_BYTE_DOT
// x86 multiplies bytes of opposite signedness and Arm of the same. A is taken as it is, and B is
// flipped to suit it.
template <class A>
using BytePartner =
    std::conditional_t<std::is_signed_v<A> == static_cast<bool>(HWY_ARCH_X86), uint8_t, int8_t>;

template <class A, class B = BytePartner<A>>
struct ByteQuads : Arithmetic<int32_t, A, B> {
  template <class V>
  static HWY_INLINE V MulAdd(V a, V b, V sum) {
    const hn::DFromV<V> d;
    const auto a_bytes = hn::BitCast(hn::Repartition<A, decltype(d)>(), a);
#if HWY_TARGET_IS_SVE
    b = svext(b, b, 0);  // Changes nothing, but stops clang from keeping the row of B in memory.
#endif
    const auto b_bytes = hn::BitCast(hn::Repartition<B, decltype(d)>(), b);
    if constexpr (std::is_signed_v<B>) {
      return InRegister(hn::SumOfMulQuadAccumulate(d, a_bytes, b_bytes, InRegister(sum)));
    } else if constexpr (std::is_signed_v<A>) {
      return hn::SumOfMulQuadAccumulate(d, b_bytes, a_bytes, sum);
    } else {
      const hn::RebindToUnsigned<decltype(d)> du;
      const auto total =
          hn::SumOfMulQuadAccumulate(du, a_bytes, b_bytes, hn::BitCast(du, InRegister(sum)));
      return InRegister(hn::BitCast(d, total));
    }
  }
};
#elif HWY_ARCH_X86
// Bytes widened to i16, as x86's older 8-bit multiplication saturates.
struct WidenedBytes : Arithmetic<int32_t, int16_t, int16_t> {
  template <class V>
  static HWY_INLINE V MulAdd(V a, V b, V sum) {
    const hn::Repartition<int16_t, D> pairs;
    return hn::Add(sum, hn::WidenMulPairwiseAdd(D(), hn::BitCast(pairs, a), hn::BitCast(pairs, b)));
  }
};
#else
using WidenedBytes = Plain<int32_t>;
#endif

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
