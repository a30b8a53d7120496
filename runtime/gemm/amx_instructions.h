// AMX's instructions, which Highway does not wrap. They are assembly, as the intrinsics of g++ do
// not tell it what memory they touch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/dtype.h"

namespace lanewise::gemm::amx {

// Each of the eight registers holds a square of so many words by as many.
inline constexpr int kSide = 16;
inline constexpr int64_t kRowBytes = 64;

// Gives every register its full size. Other libraries leave other shapes, and looking takes far
// less time than setting.
[[gnu::always_inline]] inline void Configure() {
  struct alignas(64) Shapes {
    std::array<uint8_t, 16> palette;
    std::array<uint16_t, 16> row_bytes;
    std::array<uint8_t, 16> rows;
  };
  static constexpr Shapes kSquares = {
      {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  Shapes shapes;
  asm volatile("sttilecfg %0" : "=m"(shapes));
  if (__builtin_memcmp(&shapes, &kSquares, sizeof(shapes)) != 0) {
    asm volatile("ldtilecfg %0" : : "m"(kSquares));
  }
}

template <int kTo>
[[gnu::always_inline]] inline void Zero() {
  asm volatile("tilezero %%tmm%c0" : : "i"(kTo));
}

template <int kTo>
[[gnu::always_inline]] inline void Load(const std::byte* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTo) : "memory");
}

// For data that should not push the rest out of the L1 cache.
template <int kTo>
[[gnu::always_inline]] inline void LoadOnce(const std::byte* from, int64_t stride) {
  asm volatile("tileloaddt1 (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTo) : "memory");
}

template <int kFrom>
[[gnu::always_inline]] inline void Store(std::byte* to, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1)" : : "r"(to), "r"(stride), "i"(kFrom) : "memory");
}

// Adds the matrix product of two registers to a third.
template <DType kAType, DType kBType, int kSums, int kA, int kB>
[[gnu::always_inline]] inline void MulAdd() {
#define LANEWISE_MUL_ADD(name) \
  asm volatile(name " %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB))
  if constexpr (kAType == DType::kBF16) {
    LANEWISE_MUL_ADD("tdpbf16ps");
  } else if constexpr (kAType == DType::kU8 && kBType == DType::kU8) {
    LANEWISE_MUL_ADD("tdpbuud");
  } else if constexpr (kAType == DType::kU8) {
    LANEWISE_MUL_ADD("tdpbusd");
  } else if constexpr (kBType == DType::kU8) {
    LANEWISE_MUL_ADD("tdpbsud");
  } else {
    LANEWISE_MUL_ADD("tdpbssd");
  }
#undef LANEWISE_MUL_ADD
}

}  // namespace lanewise::gemm::amx
