// Arguments on which to judge the math functions, the right answers, and errors in ULP.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "tools/math/functions.h"

namespace lanewise::math_tools {

inline constexpr double kMaxUlp = 3;

// Errors are divided by this before they are compared and reported.
inline double Allowance(Function function, double x) {
  return function == kNormalCdf && x < 0 && x > -40 ? 2 + x * x : 1;
}

// A type with at least 11 more bits than T.
template <class T>
using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;

// The distance from `exact` in units of T's spacing there. Infinity counts as the power of two
// after the largest finite T. A wrong sign, even of zero, or a wrong NaN is an infinite error.
template <class T>
double UlpError(T actual, Wider<T> exact);

template <class T>
struct Arguments {
  std::vector<T> x;
  std::vector<T> y;  // As long as x, but only Pow reads it.
};

// `count` arguments, the same on every platform: some of any bit pattern, and most where the
// function varies or is hard to compute.
template <class T>
Arguments<T> RandomArguments(Function function, size_t count, uint64_t seed);

// Special values and the thresholds of the algorithms, with their neighbours. Pairs, for Pow.
template <class T>
Arguments<T> EdgeArguments(Function function);

template <class T>
std::vector<T> Apply(const Implementation<T>& implementation, Function function,
                     const Arguments<T>& arguments) {
  std::vector<T> results(arguments.x.size());
  implementation.loops[function](arguments.x.data(), arguments.y.data(), results.data(),
                                 results.size());
  return results;
}

struct WorstCase {
  double ulp = 0;
  double x = 0;
  double y = 0;

  void Update(const WorstCase& other) {
    if (other.ulp > ulp) *this = other;
  }
};

// Updates worst[i] with the errors of Implementations<T>()[i], judged by the C library in Wider<T>.
template <class T>
void MeasureErrors(Function function, const Arguments<T>& arguments, std::vector<WorstCase>& worst);

}  // namespace lanewise::math_tools
