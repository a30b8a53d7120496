#include "tools/math/accuracy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

namespace lanewise::math_tools {
namespace {

constexpr double kLn2 = std::numbers::ln2;
constexpr double kHalfPi = std::numbers::pi / 2;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Uses only exactly specified operations, so no distribution from <random> and no libm.
template <class T>
class Sampler {
 public:
  explicit Sampler(uint64_t seed) : engine_(seed) {}

  double X(Function function) {
    const int kind = Below(8);
    if (kind == 0) return AnyBits();
    if (kind == 1) return Scaled(-Limits::digits - 8, 8);
    switch (function) {
      case kExp:
      case kExpNonPositive:
      case kExpm1:
        return kind < 5 ? Signed(2) : Signed(kMaxLog);
      case kLog:
        return kind < 4 ? 1 + Scaled(-Limits::digits, 0) : std::abs(Signed(4));
      case kErfc:
        return kind < 5 ? Signed(3) : std::abs(Signed(std::sqrt(kMaxLog)));
      case kNormalCdf:
        return kind < 5 ? Signed(4) : -std::abs(Signed(std::sqrt(2 * kMaxLog)));
      case kSin:
      case kCos:
        if (kind < 4) return std::round(Scaled(0, Limits::digits)) * kHalfPi;
        return kind < 6 ? Signed(8) : Scaled(0, Limits::digits);
      case kPow:
        return kind < 4 ? 1 + Scaled(-Limits::digits, 0) : kind < 7 ? 1.5 + Signed(1) : Signed(9);
      default:
        return kind < 5 ? Signed(1.25) : Signed(function == kTanh ? 20 : 6);
    }
  }

  // Mostly exponents that take x across the whole range of results.
  double Exponent(double x) {
    const int kind = Below(8);
    if (kind == 0 || !std::isfinite(x) || x == 0) return AnyBits();
    int e;
    const double m = std::frexp(std::abs(x) * std::numbers::sqrt2, &e) * std::numbers::sqrt2;
    const double rough_log = (e - 1) * kLn2 + 2 * (m - 1) / (m + 1);
    const double y = kind == 1 ? Signed(4) : Signed(kMaxLog) / rough_log;
    return x < 0 && kind != 2 ? std::round(y) : y;
  }

 private:
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr double kMaxLog = (Limits::max_exponent + Limits::digits + 2) * kLn2;

  int Below(int limit) { return static_cast<int>(engine_() % limit); }
  double AnyBits() { return std::bit_cast<T>(static_cast<Bits>(engine_())); }
  double Signed(double limit) { return static_cast<int64_t>(engine_()) * 0x1p-63 * limit; }
  double Scaled(int low, int high) {
    const int exponent = low + Below(high - low + 1);
    return std::ldexp(Signed(1), exponent);
  }

  std::mt19937_64 engine_;
};

template <class T>
T IntoDomain(Function function, T x) {
  return function == kExpNonPositive && x > 0 ? -x : x;
}

template <class T>
Wider<T> Reference(Function function, T x, T y) {
  // C leaves open what a signalling NaN does to these two.
  if (function == kPow && (x == 1 || y == 0)) return 1;
  return CallLibm<Wider<T>>(function, x, y);
}

}  // namespace

template <class T>
double UlpError(T actual, Wider<T> exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(actual) && std::isnan(exact)) return 0;
  if (std::isnan(actual) || std::isnan(exact)) return kInfinity;
  if (std::signbit(actual) != std::signbit(exact)) return kInfinity;
  static const Wider<T> overflow = std::ldexp(Wider<T>{1}, Limits::max_exponent);
  const Wider<T> a = std::min<Wider<T>>(std::abs(actual), overflow);
  const Wider<T> b = std::min(std::abs(exact), overflow);
  const int exponent =
      std::clamp(std::ilogb(b), Limits::min_exponent - 1, Limits::max_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(a - b), Limits::digits - 1 - exponent));
}

template <class T>
Arguments<T> RandomArguments(Function function, size_t count, uint64_t seed) {
  Sampler<T> sampler(seed);
  Arguments<T> arguments;
  for (size_t i = 0; i < count; ++i) {
    const T x = IntoDomain(function, static_cast<T>(sampler.X(function)));
    arguments.x.push_back(x);
    arguments.y.push_back(function == kPow ? static_cast<T>(sampler.Exponent(x)) : 0);
  }
  return arguments;
}

template <class T>
Arguments<T> EdgeArguments(Function function) {
  using Limits = std::numeric_limits<T>;
  std::vector<double> centers = {0, 0.5, 1, 2, 3, 1 / Limits::epsilon(), 2 / Limits::epsilon()};
  centers.insert(centers.end(), {0x1p64, Limits::min(), Limits::max(), Limits::quiet_NaN()});
  if (function != kPow) {
    centers.insert(centers.end(),
                   {0x1p-60, 0.75, 1.5, 4, 6, 10.206, 14.315, 20, 27.311, 40, 89, 105.375, 710,
                    747.25, 0x1p17, 0x1p40, kHalfPi / 2, kHalfPi, 2 * kHalfPi});
    // The float and the double that lie nearest to a multiple of pi / 2.
    centers.insert(centers.end(), {0x1.f37c8ap+95, 0x1.6ac5b262ca1ffp+849});
    for (const int n : {1, Limits::max_exponent, 1 - Limits::min_exponent,
                        Limits::digits - Limits::min_exponent + 1}) {
      centers.insert(centers.end(), {n * kLn2, (n - 0.5) * kLn2, (n - 0.5) * kLn2 / 2});
    }
  }
  std::vector<T> values;
  for (const double wide : centers) {
    const T center = static_cast<T>(wide);
    for (const T x : {std::nextafter(center, T{0}), center, std::nextafter(center, T(kInfinity))}) {
      values.insert(values.end(), {IntoDomain(function, x), -x});
    }
  }
  Arguments<T> arguments;
  for (const T y : function == kPow ? values : std::vector<T>{0}) {
    arguments.x.insert(arguments.x.end(), values.begin(), values.end());
    arguments.y.resize(arguments.x.size(), y);
  }
  return arguments;
}

template <class T>
void MeasureErrors(Function function, const Arguments<T>& arguments,
                   std::vector<WorstCase>& worst) {
  std::vector<std::vector<T>> results;
  for (const auto& implementation : Implementations<T>()) {
    results.push_back(Apply(implementation, function, arguments));
  }
  worst.resize(results.size());
  for (size_t i = 0; i < arguments.x.size(); ++i) {
    const T x = arguments.x[i], y = arguments.y[i];
    const Wider<T> exact = Reference(function, x, y);
    for (size_t j = 0; j < results.size(); ++j) {
      worst[j].Update({UlpError(results[j][i], exact) / Allowance(function, x), x, y});
    }
  }
}

template double UlpError(float, double);
template double UlpError(double, long double);
template Arguments<float> RandomArguments(Function, size_t, uint64_t);
template Arguments<double> RandomArguments(Function, size_t, uint64_t);
template Arguments<float> EdgeArguments(Function);
template Arguments<double> EdgeArguments(Function);
template void MeasureErrors(Function, const Arguments<float>&, std::vector<WorstCase>&);
template void MeasureErrors(Function, const Arguments<double>&, std::vector<WorstCase>&);

}  // namespace lanewise::math_tools
