// Times each math function on every target, over arrays that fit L1, beside a scalar loop over the
// C library.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

#include "tools/math/functions.h"

namespace lanewise::math_tools {
namespace {

constexpr size_t kSize = 1024;

// The best of many short runs.
template <class Loop>
double NanosecondsPerElement(const Loop& loop) {
  constexpr int kRuns = 100, kRepeats = 16;
  double best = HUGE_VAL;
  for (int run = 0; run < kRuns; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kRepeats; ++i) loop();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, std::chrono::duration<double, std::nano>(elapsed).count());
  }
  return best / (kRepeats * kSize);
}

template <class T>
void PrintTable() {
  std::printf("\n%s, ns/element", kTypeName<T>);
  for (const auto& each : Implementations<T>()) {
    if (each.full_vectors) std::printf(" %10s", each.name.c_str());
  }
  std::printf(" %10s\n", "libm");

  alignas(64) static T x[kSize], y[kSize], out[kSize];
  std::mt19937 engine;
  std::uniform_real_distribution<T> uniform(-4, 4);
  for (const Function function : kFunctions) {
    for (size_t i = 0; i < kSize; ++i) {
      x[i] = uniform(engine);
      y[i] = uniform(engine);
      if (function == kLog || function == kLog1p || function == kPow) x[i] = std::abs(x[i]);
      if (function == kExpNonPositive) x[i] = -std::abs(x[i]);
    }
    std::printf("%-15s", Name(function));
    for (const auto& each : Implementations<T>()) {
      if (!each.full_vectors) continue;
      std::printf(" %10.3f",
                  NanosecondsPerElement([&] { each.loops[function](x, y, out, kSize); }));
    }
    const auto scalar_loop = [&] {
      for (size_t i = 0; i < kSize; ++i) out[i] = CallLibm(function, x[i], y[i]);
    };
    std::printf(" %10.3f\n", NanosecondsPerElement(scalar_loop));
  }
}

}  // namespace
}  // namespace lanewise::math_tools

int main() {
  lanewise::math_tools::PrintTable<float>();
  lanewise::math_tools::PrintTable<double>();
}
