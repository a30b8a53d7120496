#include "bench/peers/native/peak.h"

#include <array>
#include <cstdlib>

#include "runtime/simd/config.h"
#include "runtime/executor.h"
#include "runtime/target.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peers/native/peak.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::peers::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <bool kDivides>
void RunChains(int64_t count) {
  constexpr int kChains = 12;
  const hn::ScalableTag<float> d;
  volatile float opaque = 1;
  const auto one = hn::Set(d, opaque);
  std::array<hn::Vec<decltype(d)>, kChains> chains;
  for (auto& chain : chains) chain = hn::Set(d, opaque);
  for (int64_t step = count / (kChains * static_cast<int64_t>(hn::Lanes(d))); step > 0; --step) {
    HWY_UNROLL(12)
    for (auto& chain : chains) chain = kDivides ? hn::Div(chain, one) : hn::MulAdd(one, one, chain);
  }
  for (const auto& chain : chains) opaque = hn::ReduceSum(d, chain);
}

void RunPart(bool divides, int64_t count) {
  divides ? RunChains<true>(count) : RunChains<false>(count);
}

}  // namespace lanewise::peers::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::peers {

HWY_EXPORT(RunPart);

void RunAtPeak(bool divides, int64_t count, int tasks) {
  const Target* target = nullptr;
  if (!FindTarget("", target).ok()) std::abort();
  ParallelFor(DefaultExecutor(), tasks, tasks, [&](int /*worker*/, int64_t /*task*/) {
    HWY_DISPATCH_TABLE(RunPart)[target->index](divides, count / tasks);
  });
}

}  // namespace lanewise::peers
#endif
