#include "bench/stream.h"

#include <algorithm>
#include <atomic>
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

#ifndef LANEWISE_BENCH_STREAM_TRACK
#define LANEWISE_BENCH_STREAM_TRACK
namespace lanewise::bench {

// An array, of which each step moves `words`.
struct Track {
  uint32_t* data;
  int64_t words;
  Role role;
};

}  // namespace lanewise::bench
#endif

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
      const bool bypass = track.role == Role::kOut && style.bypass_cache;
      for (uint32_t* at = begin; at < begin + track.words; at += lanes) {
        if (style.prefetch && !bypass) hwy::Prefetch(at + kWordsAhead);
        if (track.role == Role::kIn) {
          seen = hn::Or(seen, hn::Load(d, at));
        } else if (bypass) {
          hn::Stream(seen, d, at);
        } else {
          hn::Store(track.role == Role::kOut ? seen : hn::Xor(hn::Load(d, at), nothing), d, at);
        }
      }
    }
  }
  hwy::FlushStream();
  return hn::ReduceSum(d, seen);
}

}  // namespace lanewise::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::bench {

HWY_EXPORT(StreamSteps);

void Stream(const harness::Workload& workload, StreamStyle style, Executor& executor) {
  constexpr int64_t kLineWords = 16;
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
  static volatile uint32_t zero = 0;
  static std::atomic<uint32_t> sink;
  const int64_t tasks = (steps + kStepsInTask - 1) / kStepsInTask;
  ParallelFor(executor, executor.Concurrency(), tasks, [&](int /*worker*/, int64_t task) {
    const int64_t first = task * kStepsInTask;
    const int64_t last = std::min(first + kStepsInTask, steps);
    sink = HWY_DYNAMIC_DISPATCH(StreamSteps)(tracks, first, last, style, zero);
  });
}

}  // namespace lanewise::bench
#endif
