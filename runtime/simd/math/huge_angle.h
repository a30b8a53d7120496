// Reduces angles of any size modulo pi / 2 (Payne and Hanek's method). It works in integers, so
// every platform gets the same bits.
#pragma once

#include <cstdint>

#include "hwy/base.h"
#include "runtime/simd/math/coefficients.h"

namespace lanewise::math_detail {

// An angle of quadrant * pi / 2 + hi + lo, modulo 2 pi, where |hi| <= pi / 4.
struct ReducedAngle {
  double hi;
  double lo;
  int quadrant;
};

// `angle` is finite and at least 1.
inline ReducedAngle ReduceHugeAngle(double angle) {
  using U128 = unsigned __int128;
  constexpr uint64_t kImplicitBit = uint64_t{1} << 52;
  constexpr uint64_t kQuarterPi = 0xc90fdaa22168c235;  // times 2^64
  const auto bits = hwy::BitCastScalar<uint64_t>(angle);
  const uint64_t mantissa = (bits & (kImplicitBit - 1)) | kImplicitBit;
  const int exponent = static_cast<int>(bits >> 52) - 1075;

  // Earlier bits of 2 / pi add only whole turns. Three words from here give the fraction of a turn.
  const int first_bit = exponent + 62;
  const uint64_t* words = kTwoOverPiBits + first_bit / 64;
  const auto times_word = [&](int i) {
    const U128 pair = U128{words[i]} << 64 | words[i + 1];
    return U128{mantissa} * static_cast<uint64_t>(pair << (first_bit % 64) >> 64);
  };
  const U128 turns = (times_word(0) << 64) + times_word(1) + (times_word(2) >> 64);

  const U128 fraction = turns << 2;  // of a quadrant, in two's complement
  const bool negative = fraction >> 127;
  const U128 magnitude = negative ? -fraction : fraction;
  // No double lies within 2^-62 quadrants of a multiple of pi / 2, so the upper word is not zero.
  const int zeros = __builtin_clzll(static_cast<uint64_t>(magnitude >> 64));
  const auto leading = static_cast<uint64_t>(magnitude << zeros >> 64);
  const auto radians = static_cast<int64_t>(U128{leading} * kQuarterPi >> 66);
  const auto unit = hwy::BitCastScalar<double>(uint64_t{negative} << 63 |
                                               static_cast<uint64_t>(1023 - 61 - zeros) << 52);
  const auto hi = static_cast<double>(radians);
  const auto lo = static_cast<double>(radians - static_cast<int64_t>(hi));
  return {hi * unit, lo * unit, static_cast<int>(turns >> 126) + negative};
}

}  // namespace lanewise::math_detail
