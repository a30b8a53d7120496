// What with_cpp.py calls. The timing loop is here, so that no call pays for Python.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "bench/peers/native/peak.h"
#include "bench/peers/native/peers.h"
#include "bench/stream.h"
#include "runtime/executor.h"
#include "runtime/registry.h"

namespace lanewise::peers {
namespace {

void Require(const Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  std::abort();
}

// Makes the call that a typed function of generated/kernels.h makes.
Job Lanewise(std::string_view name, std::span<const Operand> operands) {
  const auto kept = std::make_shared<std::vector<Operand>>(operands.begin(), operands.end());
  std::vector<Argument> arguments;
  for (Operand& operand : *kept) {
    for (int64_t& stride : operand.strides) stride *= SizeOf(operand.dtype);
    if (operand.data == nullptr) {
      arguments.emplace_back(operand.scalar);
    } else {
      arguments.emplace_back(Array{operand.data, operand.dtype, true, operand.rank,
                                   operand.shape.data(), operand.strides.data()});
    }
  }
  const Kernel* kernel = nullptr;
  const Instance* instance = nullptr;
  Require(FindKernel(name, kernel));
  Require(FindInstance(*kernel, arguments, std::nullopt, instance));
  return [kept, arguments, kernel, instance] { Require(Call(*kernel, *instance, arguments)); };
}

}  // namespace

extern "C" {

// Returns null if `library` has no such job.
Job* MakeJob(const char* library, const char* kernel, const Operand* operands, size_t count) {
  const std::string_view name = library;
  const auto make = name == "oneDNN" ? OneDnn : (name == "OpenBLAS" ? OpenBlas : Lanewise);
  Job job = make(kernel, {operands, count});
  return job ? new Job(std::move(job)) : nullptr;
}

Job* MakeStream(const bench::Track* tracks, size_t count, int64_t steps, int64_t steps_in_task,
                bool prefetch, bool bypass_cache) {
  return new Job([=, kept = std::vector(tracks, tracks + count)] {
    bench::Stream(kept, steps, steps_in_task, {prefetch, bypass_cache}, DefaultExecutor());
  });
}

Job* MakePeak(bool divides, int64_t count, int threads) {
  return new Job([=] { RunAtPeak(divides, count, threads); });
}

// Returns the seconds that `calls` calls took.
double TimeJob(const Job* job, int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < calls; ++i) (*job)();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void DeleteJob(const Job* job) { delete job; }

void SetLanewiseThreads(int threads) { Require(SetThreads(threads)); }

}  // extern "C"
}  // namespace lanewise::peers
