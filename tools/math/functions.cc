#include "tools/math/functions.h"

#include <tuple>
#include <utility>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/math/functions.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "runtime/simd/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::math_tools::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace math = lanewise::HWY_NAMESPACE::math;

template <Function kFunction, class D, class V = hn::Vec<D>>
HWY_INLINE V Evaluate(D d, V x, [[maybe_unused]] V y) {
  if constexpr (kFunction == kExp) return math::Exp(d, x);
  if constexpr (kFunction == kExpNonPositive) return math::ExpNonPositive(d, x);
  if constexpr (kFunction == kExpm1) return math::Expm1(d, x);
  if constexpr (kFunction == kLog) return math::Log(d, x);
  if constexpr (kFunction == kLog1p) return math::Log1p(d, x);
  if constexpr (kFunction == kTanh) return math::Tanh(d, x);
  if constexpr (kFunction == kErf) return math::Erf(d, x);
  if constexpr (kFunction == kErfc) return math::Erfc(d, x);
  if constexpr (kFunction == kNormalCdf) return math::NormalCdf(d, x);
  if constexpr (kFunction == kSin) return math::Sin(d, x);
  if constexpr (kFunction == kCos) return math::Cos(d, x);
  if constexpr (kFunction == kPow) return math::Pow(d, x, y);
}

template <Function kFunction, class D, class T = hn::TFromD<D>>
void Loop(const T* x, const T* y, T* out, size_t size) {
  const D d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  for (; i + lanes <= size; i += lanes) {
    hn::StoreU(Evaluate<kFunction>(d, hn::LoadU(d, x + i), hn::LoadU(d, y + i)), d, out + i);
  }
  if (const size_t rest = size - i; rest != 0) {
    const auto last = Evaluate<kFunction>(d, hn::LoadN(d, x + i, rest), hn::LoadN(d, y + i, rest));
    hn::StoreN(last, d, out + i, rest);
  }
}

template <class D, size_t... kIndices>
Implementation<hn::TFromD<D>> Describe(const std::string& size, std::index_sequence<kIndices...>) {
  return {hwy::TargetName(HWY_TARGET) + size,
          HWY_NATIVE_FMA != 0,
          size.empty(),
          {Loop<kFunctions[kIndices], D>...}};
}

void Append(std::vector<Implementation<float>>& f32, std::vector<Implementation<double>>& f64) {
  constexpr std::make_index_sequence<kFunctions.size()> kAll;
  f32.push_back(Describe<hn::ScalableTag<float>>("", kAll));
  f32.push_back(Describe<hn::Rebind<float, hn::ScalableTag<double>>>("/half", kAll));
  f64.push_back(Describe<hn::ScalableTag<double>>("", kAll));
#if HWY_TARGET == HWY_RVV
  f32.push_back(Describe<hn::ScalableTag<float, 2>>("/m4", kAll));
  f64.push_back(Describe<hn::ScalableTag<double, 2>>("/m4", kAll));
#endif
}

}  // namespace
}  // namespace lanewise::math_tools::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::math_tools {
namespace {

HWY_EXPORT(Append);

auto Collect() {
  std::vector<Implementation<float>> f32;
  std::vector<Implementation<double>> f64;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    HWY_DYNAMIC_DISPATCH(Append)(f32, f64);
  }
  hwy::SetSupportedTargetsForTest(0);
  return std::tuple(f32, f64);
}

}  // namespace

template <class T>
const std::vector<Implementation<T>>& Implementations() {
  static const auto all = Collect();
  return std::get<std::vector<Implementation<T>>>(all);
}

template const std::vector<Implementation<float>>& Implementations();
template const std::vector<Implementation<double>>& Implementations();

}  // namespace lanewise::math_tools
#endif
