#include "bench/stream.h"

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/simd/config.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/stream.cc"
#include "hwy/foreach_target.h"
#include "hwy/cache_control.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::bench::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// `zero` is opaque to the compiler, which therefore keeps every load and store.
uint32_t StreamSteps(std::span<const Track> tracks, int64_t first, int64_t last, StreamStyle style,
                     uint32_t zero) {
  constexpr int64_t kWordsAhead = 512;
  const hn::CappedTag<uint32_t, 16> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto nothing = hn::Set(d, zero);
  auto seen = nothing;
  for (int64_t step = first; step < last; ++step) {
    for (const Track track : tracks) {
      uint32_t* const begin = track.data + step * track.words;
      uint32_t* const end = begin + track.words;
      const bool bypass = track.role == Role::kOut && style.bypass_cache;
      if (style.prefetch && !bypass) {
        for (uint32_t* at = begin; at < end; at += kLineWords) hwy::Prefetch(at + kWordsAhead);
      }
      // A loop for each role, since in cache a branch for each vector would set the pace.
      uint32_t* at = begin;
      if (track.role == Role::kIn) {
        for (; at < end; at += lanes) seen = hn::Or(seen, hn::Load(d, at));
      } else if (bypass) {
        for (; at < end; at += lanes) hn::Stream(seen, d, at);
      } else if (track.role == Role::kOut) {
        for (; at < end; at += lanes) hn::Store(seen, d, at);
      } else {
        for (; at < end; at += lanes) hn::Store(hn::Xor(hn::Load(d, at), nothing), d, at);
      }
    }
  }
  if (style.bypass_cache) hwy::FlushStream();
  return hn::ReduceSum(d, seen);
}

}  // namespace lanewise::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::bench {

HWY_EXPORT(StreamSteps);

void Stream(std::span<const Track> tracks, int64_t steps, int64_t steps_in_task, StreamStyle style,
            Executor& executor) {
  static volatile uint32_t zero = 0;
  const int64_t tasks = (steps + steps_in_task - 1) / steps_in_task;
  ParallelFor(executor, executor.Concurrency(), tasks, [&](int /*worker*/, int64_t task) {
    const int64_t first = task * steps_in_task;
    const int64_t last = std::min(first + steps_in_task, steps);
    [[maybe_unused]] const volatile uint32_t sink =
        HWY_DYNAMIC_DISPATCH(StreamSteps)(tracks, first, last, style, zero);
  });
}

void Stream(const harness::Workload& workload, StreamStyle style, Executor& executor) {
  constexpr int64_t kStepElements = 64;
  constexpr int64_t kStepsInTask = 1024;
  const harness::Problem& problem = workload.problem();
  const int64_t elements =
      problem.geometry.ElementsOf(problem.parameter(problem.subject.MainArray()));
  const int64_t steps = std::max<int64_t>(elements / kStepElements, 1);

  std::vector<Track> tracks;
  for (size_t number = 0; number < problem.inputs.size(); ++number) {
    const std::span<std::byte> extent = workload.placement().extent(number);
    // An array with less than a cache line for each step is too small to matter.
    const int64_t words = std::ssize(extent) / 4 / steps / kLineWords * kLineWords;
    if (words == 0) continue;
    tracks.push_back(
        {reinterpret_cast<uint32_t*>(extent.data()), words, problem.parameter(number).role});
  }
  Stream(tracks, steps, kStepsInTask, style, executor);
}

}  // namespace lanewise::bench
#endif
