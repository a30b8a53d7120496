#include "bench/run.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "bench/cases.h"
#include "bench/stream.h"
#include "bench/table.h"
#include "benchmark/benchmark.h"
#include "harness/workload.h"
#include "runtime/executor.h"

namespace lanewise::bench {
namespace {

// Runs cases one after another, and compares each with its baseline.
class Session {
 public:
  void Measure(const Case& next, benchmark::State& state) {
    if (const Status status = TryToMeasure(next, state); !status.ok()) {
      std::cerr << next.Name() << ": " << status.message() << '\n';
      state.SkipWithError(status.message());
      failed_ = true;
    }
  }

  bool failed() const { return failed_; }

 private:
  Status TryToMeasure(const Case& next, benchmark::State& state) {
    LANEWISE_RETURN_IF_ERROR(Prepare(next));
    const Options options = {.target = next.target, .variant = next.variant};
    switch (next.runner) {
      case Case::Runner::kScalarLoop:
        Time(next, state, [&] { workload_->RunScalarLoop(); });
        break;
      case Case::Runner::kStream:
        Time(next, state, [&] { Stream(*workload_, style_, DefaultExecutor()); });
        break;
      case Case::Runner::kKernel:
        if (&next != last_) LANEWISE_RETURN_IF_ERROR(workload_->RunKernel(options));
        Time(next, state, [&] { std::ignore = workload_->RunKernel(options); });
        break;
    }
    last_ = &next;
    return {};
  }

  // Cases that differ only in what runs share their arrays.
  Status Prepare(const Case& next) {
    if (&next == last_) return {};
    LANEWISE_RETURN_IF_ERROR(SetThreads(next.threads));
    const auto key = [](const Case& c) {
      return std::tuple(c.subject.instance, c.size.bytes, c.size.elements, c.arrangement);
    };
    if (last_ == nullptr || key(*last_) != key(next)) {
      last_ = nullptr;
      workload_ = std::make_unique<harness::Workload>();
      LANEWISE_RETURN_IF_ERROR(workload_->Prepare(next.subject, next.size, *next.arrangement));
    }
    if (next.runner == Case::Runner::kStream) ChooseStreamStyle();
    return {};
  }

  void ChooseStreamStyle() {
    double best = 0;
    for (int round = 0; round < 2; ++round) {
      for (const StreamStyle style : kStreamStyles) {
        const double seconds =
            workload_->TimeBatch([&] { Stream(*workload_, style, DefaultExecutor()); });
        if (best == 0 || seconds < best) std::tie(best, style_) = std::tuple(seconds, style);
      }
    }
  }

  void Time(const Case& measured, benchmark::State& state, FunctionRef<void()> call) {
    std::vector<double> batches;
    while (state.KeepRunningBatch(workload_->batch())) {
      batches.push_back(workload_->TimeBatch(call));
      state.SetIterationTime(batches.back());
    }
    // The median batch is blind to interruptions, which so short a run cannot average out.
    const auto median = batches.begin() + (std::ssize(batches) - 1) / 2;
    std::ranges::nth_element(batches, median);
    const double calls_per_second = workload_->batch() / *median;
    const double rate = static_cast<double>(workload_->elements()) * calls_per_second;
    state.counters["items_per_second"] = rate;
    state.counters["bytes_per_second"] = static_cast<double>(workload_->bytes()) * calls_per_second;
    rates_[measured.Name()] = rate;
    if (const auto baseline = rates_.find(measured.baseline); baseline != rates_.end()) {
      state.counters[measured.ratio] =
          measured.ratio == "cost" ? baseline->second / rate : rate / baseline->second;
    }
  }

  const Case* last_ = nullptr;
  std::unique_ptr<harness::Workload> workload_;
  StreamStyle style_{};
  std::map<std::string, double> rates_;  // Elements a second, by the case's name.
  bool failed_ = false;
};

}  // namespace

int RunBenchmarks(std::vector<char*> arguments) {
  const bool wants_table = std::ranges::none_of(arguments, [](std::string_view argument) {
    return argument.starts_with("--benchmark_format");
  });
  std::string brief = "--benchmark_min_time=0.02s";  // A later flag overrides it.
  arguments.insert(arguments.begin() + 1, brief.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data(), [] {
    std::cout << kFlagHelp;
    benchmark::PrintDefaultHelp();
  });

  std::vector<Case> cases;
  if (const Status status = ListCases({arguments.begin() + 1, arguments.begin() + count}, cases);
      !status.ok()) {
    std::cerr << status.message() << '\n';
    return EXIT_FAILURE;
  }
  Session session;
  for (const Case& each : cases) {
    benchmark::RegisterBenchmark(each.Name(), [&](benchmark::State& state) {
      session.Measure(each, state);
    })->UseManualTime();
  }
  Table table(cases);
  const size_t matched = benchmark::RunSpecifiedBenchmarks(wants_table ? &table : nullptr);
  benchmark::ClearRegisteredBenchmarks();
  return matched == 0 || session.failed() ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace lanewise::bench
