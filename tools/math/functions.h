// The math functions as loops over arrays, for every target that this CPU can run.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <string>
#include <vector>

namespace lanewise::math_tools {

enum Function {
  kExp,
  kExpNonPositive,
  kExpm1,
  kLog,
  kLog1p,
  kTanh,
  kErf,
  kErfc,
  kNormalCdf,
  kSin,
  kCos,
  kPow
};

inline constexpr std::array kFunctions = {kExp, kExpNonPositive, kExpm1,     kLog, kLog1p, kTanh,
                                          kErf, kErfc,           kNormalCdf, kSin, kCos,   kPow};

inline const char* Name(Function function) {
  constexpr std::array kNames = {"Exp", "ExpNonPositive", "Expm1",     "Log", "Log1p", "Tanh",
                                 "Erf", "Erfc",           "NormalCdf", "Sin", "Cos",   "Pow"};
  return kNames[function];
}

template <class T>
inline constexpr const char* kTypeName = sizeof(T) == 4 ? "f32" : "f64";

template <class T>
T CallLibm(Function function, T x, T y) {
  switch (function) {
    case kExp:
    case kExpNonPositive:
      return std::exp(x);
    case kExpm1:
      return std::expm1(x);
    case kLog:
      return std::log(x);
    case kLog1p:
      return std::log1p(x);
    case kTanh:
      return std::tanh(x);
    case kErf:
      return std::erf(x);
    case kErfc:
      return std::erfc(x);
    case kNormalCdf:
      return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
    case kSin:
      return std::sin(x);
    case kCos:
      return std::cos(x);
    case kPow:
      break;
  }
  return std::pow(x, y);
}

// One target and vector size.
template <class T>
struct Implementation {
  std::string name;  // "AVX2", "AVX2/half", "RVV/m4", ...
  bool has_fma;
  bool full_vectors;
  // Indexed by Function. Only Pow reads y.
  std::array<void (*)(const T* x, const T* y, T* out, size_t size), kFunctions.size()> loops;
};

// Best target first, and its full vectors first. T is float or double.
template <class T>
const std::vector<Implementation<T>>& Implementations();

}  // namespace lanewise::math_tools
