// Measures the worst error of the math functions, and fails if one exceeds the contract.
//
// `sample` judges both types on every target against the C library in a wider type. A sweep judges
// each f32 input against the f64 functions, which are many times faster than the C library's and,
// as `sample` shows, right to 2^-27 of an f32 ULP.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "runtime/simd/config.h"
#include "tools/math/accuracy.h"
#include "tools/math/functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/math/sweep.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "hwy/per_target.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::math_tools::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// In both functions, `size` is a multiple of the vector length.

// The floats whose bits are first, first + stride, ..., and the same values as doubles.
void Enumerate(uint32_t first, uint32_t stride, float* narrow, double* wide, size_t size) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> df;
  const hn::RebindToUnsigned<decltype(df)> du;
  for (size_t i = 0; i < size; i += hn::Lanes(d)) {
    const auto bits = hn::MulAdd(hn::Iota(du, i), hn::Set(du, stride), hn::Set(du, first));
    hn::StoreU(hn::BitCast(df, bits), df, narrow + i);
    hn::StoreU(hn::PromoteTo(d, hn::BitCast(df, bits)), d, wide + i);
  }
}

// Whether every result is correctly rounded, or has the right sign and is within `ulp`.
bool AllWithin(double ulp, const float* actual, const double* exact, size_t size) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> df;
  for (size_t i = 0; i < size; i += hn::Lanes(d)) {
    const auto a = hn::PromoteTo(d, hn::LoadU(df, actual + i));
    const auto b = hn::LoadU(d, exact + i);
    const auto rounded = hn::PromoteTo(d, hn::DemoteTo(df, b));
    const auto binade =
        hn::Clamp(hn::And(b, hn::Inf(d)), hn::Set(d, 0x1p-126), hn::Set(d, 0x1p127));
    const auto near = hn::Le(hn::AbsDiff(a, b), hn::Mul(binade, hn::Set(d, ulp * 0x1p-23)));
    const auto good = hn::AndNot(hn::IsNegative(hn::Xor(a, b)), hn::Or(near, hn::Eq(a, rounded)));
    if (!hn::AllTrue(d, hn::Or(good, hn::And(hn::IsNaN(a), hn::IsNaN(b))))) return false;
  }
  return true;
}

}  // namespace lanewise::math_tools::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::math_tools {
namespace {

HWY_EXPORT(Enumerate);
HWY_EXPORT(AllWithin);

constexpr char kUsage[] =
    "usage: sweep sample COUNT [FUNCTION...]   COUNT random arguments, and the edges\n"
    "       sweep TARGET STRIDE [FUNCTION...]  every STRIDE-th f32; 1 gives all 2^32\n";

constexpr uint64_t kMaxStride = 1 << 14;

// Prints one row, and returns whether it is within the contract.
template <class T>
bool Report(Function function, const Implementation<T>& implementation, const WorstCase& worst) {
  std::printf("%-15s %s %-22s %.3f ULP at %a", Name(function), kTypeName<T>,
              implementation.name.c_str(), worst.ulp, worst.x);
  if (function == kPow) std::printf(", %a", worst.y);
  std::printf("\n");
  std::fflush(stdout);
  return worst.ulp <= kMaxUlp;
}

template <class T>
bool Sample(Function function, uint64_t count) {
  constexpr uint64_t kBatch = 1 << 14;
  std::vector<WorstCase> worst;
  MeasureErrors(function, EdgeArguments<T>(function), worst);
  for (uint64_t done = 0; done < count; done += kBatch) {
    const auto arguments = RandomArguments<T>(function, std::min(kBatch, count - done), done);
    MeasureErrors(function, arguments, worst);
  }
  bool passed = true;
  for (size_t i = 0; i < worst.size(); ++i) {
    passed &= Report(function, Implementations<T>()[i], worst[i]);
  }
  return passed;
}

bool Sweep(Function function, const Implementation<float>& implementation, uint32_t stride) {
  const size_t block = std::max<size_t>(1024, hwy::VectorBytes());
  std::vector<float> x(block), actual(block);
  std::vector<double> wide(block), exact(block);
  const auto reference = Implementations<double>().front().loops[function];
  const uint64_t start = function == kExpNonPositive ? 1u << 31 : 0;
  WorstCase worst;
  for (uint64_t next = start; next <= UINT32_MAX; next += block * stride) {
    // The last block steps back rather than wrap around.
    const auto first = static_cast<uint32_t>(std::min(next, UINT32_MAX - (block - 1) * stride));
    HWY_DYNAMIC_DISPATCH(Enumerate)(first, stride, x.data(), wide.data(), block);
    reference(wide.data(), wide.data(), exact.data(), block);
    implementation.loops[function](x.data(), x.data(), actual.data(), block);
    const double known =
        worst.ulp * std::min(Allowance(function, x[0]), Allowance(function, x.back()));
    if (HWY_DYNAMIC_DISPATCH(AllWithin)(known, actual.data(), exact.data(), block)) continue;
    for (size_t i = 0; i < block; ++i) {
      worst.Update({UlpError(actual[i], exact[i]) / Allowance(function, x[i]), x[i]});
    }
  }
  return Report(function, implementation, worst);
}

int Usage(const std::string& problem) {
  std::fprintf(stderr, "%s\n%stargets:", problem.c_str(), kUsage);
  for (const auto& each : Implementations<float>()) std::fprintf(stderr, " %s", each.name.c_str());
  std::fprintf(stderr, "\nfunctions:");
  for (const Function function : kFunctions) std::fprintf(stderr, " %s", Name(function));
  std::fprintf(stderr, "\n");
  return 2;
}

int Main(const std::vector<std::string>& words) {
  if (words.size() < 2) return Usage("too few arguments");
  const bool sample = words[0] == "sample";
  const auto& targets = Implementations<float>();
  const auto target = std::ranges::find(targets, words[0], &Implementation<float>::name);
  if (!sample && target == targets.end()) return Usage("no such target: " + words[0]);

  uint64_t number = 0;
  const char* end = words[1].data() + words[1].size();
  if (std::from_chars(words[1].data(), end, number).ptr != end || number == 0) {
    return Usage("not a positive integer: " + words[1]);
  }
  if (!sample && number > kMaxStride) return Usage("STRIDE is over " + std::to_string(kMaxStride));

  std::vector<Function> functions;
  for (const std::string& word : std::span(words).subspan(2)) {
    const auto found = std::ranges::find(kFunctions, word, Name);
    if (found == kFunctions.end()) return Usage("no such function: " + word);
    if (!sample && *found == kPow) return Usage("Pow has two arguments: use `sample`");
    functions.push_back(*found);
  }
  if (functions.empty()) functions.assign(kFunctions.begin(), kFunctions.end());

  bool passed = true;
  for (const Function function : functions) {
    if (sample) {
      passed &= Sample<float>(function, number);
      passed &= Sample<double>(function, number);
    } else if (function != kPow) {
      passed &= Sweep(function, *target, static_cast<uint32_t>(number));
    }
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace lanewise::math_tools

int main(int argc, char** argv) { return lanewise::math_tools::Main({argv + 1, argv + argc}); }
#endif
