// A correctly rounded sum, the slow and obvious way: one long fixed-point number.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace lanewise::harness {

template <class T>
class ExactSum {
 public:
  void Add(double value) {
    if (!std::isfinite(value)) {
      non_finite_ += value;
      return;
    }
    const auto bits = std::bit_cast<uint64_t>(value);
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF);
    const uint64_t significand = (bits << 12 >> 12) | (exponent != 0 ? uint64_t{1} << 52 : 0);
    const int position = std::max(exponent - 1, 0);
    const __int128 shifted = static_cast<__int128>(significand) << position % kDigitBits;
    digits_[position / kDigitBits] += std::signbit(value) ? -shifted : shifted;
  }

  [[gnu::noinline]] T Result() const {
    if (!std::isfinite(non_finite_)) return static_cast<T>(non_finite_);
    Digits digits = Carried(1);
    const bool negative = digits.back() < 0;
    if (negative) digits = Carried(-1);
    const auto bit = [&](int at) { return (digits[at / kDigitBits] >> at % kDigitBits & 1) != 0; };

    using Limits = std::numeric_limits<T>;
    int top = kDigits * kDigitBits - 1;
    while (top > 0 && !bit(top)) --top;
    const int last = std::max(top + 1, Limits::min_exponent - kUnitExponent) - Limits::digits;
    uint64_t significand = 0;
    for (int at = top; at >= last; --at) significand = 2 * significand + bit(at);
    bool past_half = false;
    for (int at = last - 2; at >= 0 && !past_half; --at) past_half = bit(at);
    if (last > 0 && bit(last - 1) && (past_half || significand % 2 == 1)) ++significand;
    const T magnitude = std::ldexp(static_cast<T>(significand), last + kUnitExponent);
    return negative ? -magnitude : magnitude;
  }

 private:
  static constexpr int kUnitExponent = -1074;
  static constexpr int kDigitBits = 32;  // The rest of each digit holds the carries of 2^42 terms.
  static constexpr int kDigits = 68;
  using Digits = std::array<__int128, kDigits>;

  // The sum times `sign`, with every digit but the last in [0, 2^kDigitBits).
  Digits Carried(int sign) const {
    Digits digits;
    __int128 carry = 0;
    for (int i = 0; i < kDigits; ++i) {
      const __int128 digit = sign * digits_[i] + carry;
      digits[i] = i + 1 < kDigits ? static_cast<uint32_t>(digit) : digit;
      carry = digit >> kDigitBits;
    }
    return digits;
  }

  Digits digits_{};
  double non_finite_ = 0;
};

}  // namespace lanewise::harness
