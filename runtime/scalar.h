// The IR's operations on single values, for what a kernel computes once per call. Their meaning is
// in dsl/ops.py.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "runtime/dtype.h"

namespace lanewise {

class Scalars {
 public:
  // What a load makes of an element.
  template <class T>
  static auto Widen(T element) {
    if constexpr (std::is_same_v<T, BF16>) {
      return std::bit_cast<float>(uint32_t{element.bits} << 16);
    } else if constexpr (std::is_same_v<T, F16>) {
      const uint32_t magnitude = element.bits & 0x7FFFU;
      const uint32_t bias = magnitude >= 0x7C00 ? 224 : 112;
      const float value = magnitude < 0x400
                              ? static_cast<float>(magnitude) * 0x1p-24F
                              : std::bit_cast<float>((magnitude << 13) + (bias << 23));
      return element.bits == magnitude ? value : -value;
    } else if constexpr (std::is_same_v<T, bool>) {
      return element;
    } else {
      return +element;
    }
  }

  // What a store makes of a value: rounded once to nearest even, or saturated.
  template <class T, class V>
  static T Narrow(V value) {
    if constexpr (std::is_same_v<T, F16>) {
      return {RoundToBits<10, 15>(ToOddDouble(value))};
    } else if constexpr (std::is_same_v<T, BF16>) {
      return {RoundToBits<7, 127>(ToOddDouble(value))};
    } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
      return static_cast<T>(value);
    } else if constexpr (std::is_floating_point_v<V>) {
      if (std::isnan(value)) return 0;
      if (value >= V{0x1p63}) return std::numeric_limits<T>::max();
      return Narrow<T>(static_cast<int64_t>(std::nearbyint(std::max(value, V{-0x1p63}))));
    } else {
      return static_cast<T>(
          std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }
  }

  // The type in which results that the float `T` cannot hold are found.
  template <class T>
  using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;

  // clang-format off
  template <class T, class V> static auto Cast(V a) { return Widen(Narrow<T>(a)); }
  template <class T> static T Where(bool mask, T a, T b) { return mask ? a : b; }

  template <class T> static T Add(T a, T b) { return static_cast<T>(Wrapping(a) + Wrapping(b)); }
  template <class T> static T Sub(T a, T b) { return static_cast<T>(Wrapping(a) - Wrapping(b)); }
  template <class T> static T Mul(T a, T b) { return static_cast<T>(Wrapping(a) * Wrapping(b)); }
  template <class T> static T Neg(T a) { return static_cast<T>(-Wrapping(a)); }
  template <class T> static T Abs(T a) { return std::signbit(a) ? Neg(a) : a; }
  template <class T> static T Sign(T a) { return a > 0 ? 1 : (a < 0 ? -1 : a); }
  template <class T> static T Minimum(T a, T b) { return a < b || std::isnan(a) ? a : b; }
  template <class T> static T Maximum(T a, T b) { return a > b || std::isnan(a) ? a : b; }

  template <class T> static T Div(T a, T b) { return a / b; }
  template <class T> static T Sqrt(T a) { return std::sqrt(a); }
  template <class T> static T Fma(T a, T b, T c) { return std::fma(a, b, c); }
  template <class T> static T CopySign(T a, T b) { return std::copysign(a, b); }
  template <class T> static T Floor(T a) { return std::floor(a); }
  template <class T> static T Ceil(T a) { return std::ceil(a); }
  template <class T> static T Round(T a) { return std::nearbyint(a); }
  template <class T> static T Exp(T a) { return std::exp(a); }
  template <class T> static T Expm1(T a) { return std::expm1(a); }
  template <class T> static T Log(T a) { return std::log(a); }
  template <class T> static T Log1p(T a) { return std::log1p(a); }
  template <class T> static T Tanh(T a) { return std::tanh(a); }
  template <class T> static T Erf(T a) { return std::erf(a); }
  template <class T> static T Erfc(T a) { return std::erfc(a); }
  template <class T> static T NormalCdf(T a) { return std::erfc(-a / std::sqrt(T{2})) / 2; }
  template <class T> static T Gate(T x, T z) { return static_cast<T>(x / (1 + std::exp(-Wider<T>{z}))); }
  template <class T> static T Sin(T a) { return std::sin(a); }
  template <class T> static T Cos(T a) { return std::cos(a); }

  template <class T> static T And(T a, T b) { return a & b; }
  template <class T> static T Or(T a, T b) { return a | b; }
  template <class T> static T Xor(T a, T b) { return a ^ b; }
  template <class T> static T Not(T a) { return ~a; }
  static bool Not(bool a) { return !a; }

  template <class T> static bool Eq(T a, T b) { return a == b; }
  template <class T> static bool Ne(T a, T b) { return a != b; }
  template <class T> static bool Lt(T a, T b) { return a < b; }
  template <class T> static bool Le(T a, T b) { return a <= b; }
  template <class T> static bool IsNan(T a) { return std::isnan(a); }
  template <class T> static bool IsFinite(T a) { return std::isfinite(a); }
  // clang-format on

  template <class T>
  static T Pow(T base, T exponent) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::pow(base, exponent);
    } else {
      if (exponent < 0 && Abs(base) != 1) return 0;
      T power = 1;
      for (auto rest = Wrapping(exponent); rest != 0; rest >>= 1, base = Mul(base, base)) {
        if ((rest & 1) != 0) power = Mul(power, base);
      }
      return power;
    }
  }

  template <class T>
  static T FloorDiv(T a, T b) {
    if (b == 0 || b == -1) return Mul(a, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }

  template <class T>
  static T Mod(T a, T b) {
    return b == 0 ? 0 : Sub(a, Mul(FloorDiv(a, b), b));
  }

  template <class T>
  static T ShiftLeft(T a, T count) {
    return Wrapping(count) < 8 * sizeof(T) ? static_cast<T>(Wrapping(a) << count) : 0;
  }

  template <class T>
  static T ShiftRight(T a, T count) {
    return a >> std::min<uint64_t>(Wrapping(count), 8 * sizeof(T) - 1);
  }

 private:
  // An integer as unsigned, whose overflow is defined; a float as it is.
  template <class T>
  static auto Wrapping(T a) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::make_unsigned_t<T>>(a);
    } else {
      return a;
    }
  }

  // Bits that a double cannot hold survive as one sticky bit, so a later rounding is the only one.
  template <class V>
  static double ToOddDouble(V value) {
    if constexpr (std::is_same_v<V, int64_t>) {
      constexpr int64_t kLost = 0x7FF;
      if (Wrapping(Abs(value)) >> 53 != 0) value = (value | ((value & kLost) + kLost)) & ~kLost;
    }
    return static_cast<double>(value);
  }

  // Encodes `value` in the 16-bit format with `kFraction` fraction bits and exponent bias `kBias`.
  template <int kFraction, int kBias>
  static uint16_t RoundToBits(double value) {
    constexpr int64_t kInfinity = int64_t{2 * kBias + 1} << kFraction;
    const int64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return static_cast<uint16_t>(sign | kInfinity | 1 << (kFraction - 1));
    const int64_t bits = std::bit_cast<int64_t>(std::abs(value));
    const int64_t exponent = (bits >> 52) - 1023;
    const int64_t scale = std::max<int64_t>(exponent, 1 - kBias);  // Subnormals share one.
    const int64_t dropped = std::min<int64_t>(52 - kFraction + scale - exponent, 54);
    const int64_t significand = (bits & ((int64_t{1} << 52) - 1)) | int64_t{1} << 52;
    const int64_t half = (int64_t{1} << (dropped - 1)) - 1 + ((significand >> dropped) & 1);
    const int64_t encoded = ((scale + kBias - 1) << kFraction) + ((significand + half) >> dropped);
    return static_cast<uint16_t>(sign | std::min(encoded, kInfinity));
  }
};

}  // namespace lanewise
