// Vector loads, stores and register arrays for the GEMM kernels.
#if defined(LANEWISE_RUNTIME_GEMM_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_GEMM_VECTORS_INL_H_
#undef LANEWISE_RUNTIME_GEMM_VECTORS_INL_H_
#else
#define LANEWISE_RUNTIME_GEMM_VECTORS_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/gemm/kernels.h"
#include "runtime/simd/float16-inl.h"

// Unrolls the next loop fully, so that the vectors that it indexes stay in registers.
#if HWY_COMPILER_CLANG
#define LANEWISE_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define LANEWISE_UNROLLED _Pragma("GCC unroll 24")
#endif

// HWY_UNROLL(1), for loops on which g++ would warn that it is ignored.
#if HWY_COMPILER_CLANG
#define LANEWISE_ROLLED HWY_UNROLL(1)
#else
#define LANEWISE_ROLLED
#endif

// Declares `name` as an array of `count` vectors. SVE and RVV vectors cannot be array elements, so
// there it indexes separate variables, of which the compiler drops those that go unused.
#undef LANEWISE_VECTOR_ARRAY
#if HWY_HAVE_SCALABLE || HWY_TARGET_IS_SVE
#define LANEWISE_EIGHT(v) v##0, v##1, v##2, v##3, v##4, v##5, v##6, v##7
#define LANEWISE_VECTOR_ARRAY(V, name, count)                                  \
  static_assert((count) <= 24);                                                \
  V LANEWISE_EIGHT(name##a), LANEWISE_EIGHT(name##b), LANEWISE_EIGHT(name##c); \
  const Variables<V> name = {                                                  \
      {LANEWISE_EIGHT(&name##a), LANEWISE_EIGHT(&name##b), LANEWISE_EIGHT(&name##c)}}
#else
#define LANEWISE_VECTOR_ARRAY(V, name, count) V name[count]
#endif

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_HAVE_SCALABLE || HWY_TARGET_IS_SVE
inline constexpr bool kSizelessVectors = true;
#else
inline constexpr bool kSizelessVectors = false;
#endif

template <class V>
struct Variables {
  V* at[24];
  HWY_INLINE V& operator[](int i) const { return *at[i]; }
};

// Pass a vector that came from a BitCast through this on its way into a LANEWISE_VECTOR_ARRAY.
// Otherwise clang stores it as its former type, and then leaves a sizeless variable in memory.
template <class V>
HWY_INLINE V InRegister(V vector) {
#if HWY_TARGET == HWY_RVV
  asm("" : "+vr"(vector));
#elif HWY_TARGET_IS_SVE
  asm("" : "+w"(vector));
#endif
  return vector;
}

template <class D>
HWY_INLINE int64_t LanesOf(D d) {
  return static_cast<int64_t>(hn::Lanes(d));
}

// Where memory operations have no masks a partial one is long, so it is compiled only once.
#undef LANEWISE_PARTIAL
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_EMU128
#define LANEWISE_PARTIAL HWY_NOINLINE
inline constexpr bool kHasMaskedLoads = false;
#else
#define LANEWISE_PARTIAL HWY_INLINE
inline constexpr bool kHasMaskedLoads = true;
#endif

template <class D8>
LANEWISE_PARTIAL hn::Vec<D8> LoadBytes(D8 d8, const uint8_t* from, int64_t count) {
  return hn::LoadN(d8, from, static_cast<size_t>(count));
}

// Loads a vector from any address. If kEdge, reads at most `count` lanes and zeroes the others.
template <bool kEdge = false, class D>
HWY_INLINE hn::Vec<D> LoadAnywhere(D d, const std::byte* from, int64_t count = 0) {
  const hn::Repartition<uint8_t, D> d8;
  const auto* bytes = reinterpret_cast<const uint8_t*>(from);
  if constexpr (kEdge) {
    return hn::BitCast(d, LoadBytes(d8, bytes, HWY_MIN(count, LanesOf(d)) * sizeof(hn::TFromD<D>)));
  } else {
    return hn::BitCast(d, hn::LoadU(d8, bytes));
  }
}

// Likewise, but widens elements of type From to the lane type.
template <class From, bool kEdge, class D>
HWY_INLINE hn::Vec<D> LoadWidened(D d, const std::byte* from, int64_t count) {
  using To = hn::TFromD<D>;
  constexpr bool kHalf = std::is_same_v<From, hwy::float16_t>;
  using Raw = std::conditional_t<kHalf, uint16_t, From>;
  const auto narrow = LoadAnywhere<kEdge>(hn::Rebind<Raw, D>(), from, count);
  if constexpr (kHalf) {
    return lanewise::HWY_NAMESPACE::FromF16(d, narrow);
  } else if constexpr (sizeof(From) == sizeof(To)) {
    return hn::BitCast(d, narrow);
  } else if constexpr (std::is_floating_point_v<To> && std::is_integral_v<From>) {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), narrow));
  } else {
    return hn::PromoteTo(d, narrow);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> BroadcastWord(D d, const std::byte* from) {
  hn::TFromD<D> word;
  std::memcpy(&word, std::assume_aligned<kNeedsAlignedA ? sizeof(word) : 1>(from), sizeof(word));
  return hn::Set(d, word);
}

// Stores at an address that is aligned to a lane.
template <class D>
HWY_INLINE void StoreWords(D d, hn::Vec<D> words, std::byte* to) {
  hn::StoreU(words, d, reinterpret_cast<hn::TFromD<D>*>(to));
}

// Stores a block's sums at `to`, or adds them to what is there.
template <class D>
HWY_INLINE void Deposit(D d, hn::Vec<D> sums, std::byte* to, bool accumulate) {
  StoreWords(d, accumulate ? hn::Add(LoadAnywhere(d, to), sums) : sums, to);
}

// Likewise for the first `count` lanes.
template <class D>
LANEWISE_PARTIAL void DepositFirst(D d, hn::Vec<D> sums, std::byte* to, bool accumulate,
                                   int64_t count) {
  auto* lanes = reinterpret_cast<hn::TFromD<D>*>(to);
  if (accumulate) sums = hn::Add(hn::LoadN(d, lanes, static_cast<size_t>(count)), sums);
  hn::StoreN(sums, d, lanes, static_cast<size_t>(count));
}

template <class D>
LANEWISE_PARTIAL void StoreFirst(D d, hn::Vec<D> lanes, hn::TFromD<D>* to, int64_t count) {
  hn::StoreN(lanes, d, to, static_cast<size_t>(count));
}

// Stores f32 sums as bf16: if kEdge, only the first `count`.
template <bool kEdge, class D>
HWY_INLINE void StoreRounded(D /*d*/, hn::Vec<D> sums, std::byte* to, int64_t count) {
  const hn::Rebind<uint16_t, D> dh;
  const auto halves = hn::BitCast(dh, hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, D>(), sums));
  if constexpr (kEdge) {
    StoreFirst(dh, halves, reinterpret_cast<uint16_t*>(to), count);
  } else {
    StoreWords(dh, halves, to);
  }
}

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
