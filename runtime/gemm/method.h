// Which arithmetic and which variant compute a product, and which way round. Internal to the
// engine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "runtime/gemm/schedule.h"
#include "runtime/gemm/types.h"
#include "runtime/target.h"

namespace lanewise::gemm {

// The most rows that streaming takes at once.
inline constexpr int64_t kStreamRows = 16;

inline double BytesOfB(const Schedule& s) {
  return static_cast<double>(s.k) * static_cast<double>(s.n * SizeOf(s.b.dtype));
}

inline bool FitsLastCache(const Schedule& s, int64_t copies = 1) {
  return BytesOfB(s) * static_cast<double>(std::max<int64_t>(copies, 4)) <=
         static_cast<double>(UsableL3Bytes());
}

// Given the sizes, operands and delivery of `problem` in `s`, sets the kernels, the variant and
// what follows from them. This decides the order of summation, so the workers play no part.
void ChooseMethod(const Problem& problem, const Target& target, std::optional<Variant> variant,
                  Schedule& s);

// The most words in a block of K, once the kernels and the sides are chosen.
int64_t MostBlockWords(const Schedule& s);

}  // namespace lanewise::gemm
