#include "python/native/batch.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/call.h"
#include "runtime/executor.h"
#include "runtime/program.h"

namespace lanewise::python {
namespace {

// A call of fewer elements gains little from being split, so it goes whole to one thread.
constexpr int64_t kSplitFrom = 1 << 16;
// The least work that pays for a thread, and what a call costs beyond its elements.
constexpr int64_t kElementsPerThread = 1 << 14;
constexpr int64_t kElementsPerCall = 1 << 8;

class CallingThread final : public Executor {
 public:
  int Concurrency() const override { return 1; }
  void Run(int count, FunctionRef<void(int)> task) override {
    for (int i = 0; i < count; ++i) task(i);
  }
};

int64_t Elements(const Array& array) {
  int64_t count = 1;
  for (int i = 0; i < array.rank; ++i) count *= array.shape[i];
  return count;
}

// The bytes from an array's lowest element to its highest.
struct Extent {
  intptr_t begin;
  intptr_t end;
  bool written;
};

Extent ExtentOf(const Array& array, bool written) {
  const auto first = reinterpret_cast<intptr_t>(array.data);
  Extent extent = {first, first + static_cast<intptr_t>(SizeOf(array.dtype)), written};
  for (int i = 0; i < array.rank; ++i) {
    (array.strides[i] < 0 ? extent.begin : extent.end) += array.strides[i] * (array.shape[i] - 1);
  }
  return extent;
}

// True only if no array that is written meets another, so that the order cannot matter.
bool AreIndependent(std::span<const BatchedCall> calls) {
  std::vector<Extent> extents;
  for (const BatchedCall& call : calls) {
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const auto* array = std::get_if<Array>(&call.arguments[i]);
      if (array == nullptr || Elements(*array) == 0) continue;
      extents.push_back(ExtentOf(*array, call.kernel->parameters[i].is_written()));
    }
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  intptr_t used_until = 0;
  intptr_t written_until = 0;
  for (const Extent& extent : extents) {
    if (extent.begin < (extent.written ? used_until : written_until)) return false;
    used_until = std::max(used_until, extent.end);
    if (extent.written) written_until = std::max(written_until, extent.end);
  }
  return true;
}

Status Run(const BatchedCall& call, const Options& options) {
  return Call(*call.kernel, *call.instance, call.arguments, options);
}

Status RunSideBySide(std::span<const BatchedCall* const> calls, int workers, Options options) {
  CallingThread alone;
  Executor& executor = *std::exchange(options.executor, &alone);
  std::vector<Status> failures(workers);
  ParallelFor(executor, workers, std::ssize(calls), [&](int worker, int64_t item) {
    if (Status status = Run(*calls[item], options); !status.ok()) {
      failures[worker] = std::move(status);
    }
  });
  for (const Status& failure : failures) LANEWISE_RETURN_IF_ERROR(failure);
  return {};
}

}  // namespace

Status CheckCall(const BatchedCall& call, const Options& options) {
  Program without_stages = *call.instance->program;
  without_stages.stages = {};
  const Instance instance = {call.instance->name, call.instance->dtypes, &without_stages};
  return Call(*call.kernel, instance, call.arguments, options);
}

int64_t Elements(const BatchedCall& call) {
  int64_t most = 0;
  for (const Argument& argument : call.arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) most = std::max(most, Elements(*array));
  }
  return most;
}

Status RunBatch(std::span<const BatchedCall> calls, const Options& options) {
  std::vector<const BatchedCall*> small;
  int64_t small_work = 0;
  for (const BatchedCall& call : calls) {
    if (const int64_t elements = Elements(call); elements < kSplitFrom) {
      small.push_back(&call);
      small_work += elements + kElementsPerCall;
    }
  }
  // With only a few calls for each thread, splitting each one balances the load better.
  const int64_t workers = std::min<int64_t>(
      {options.executor->Concurrency(), small_work / kElementsPerThread, std::ssize(small) / 2});
  const bool side_by_side = workers > 1 && AreIndependent(calls);
  if (side_by_side) {
    LANEWISE_RETURN_IF_ERROR(RunSideBySide(small, static_cast<int>(workers), options));
  }
  for (const BatchedCall& call : calls) {
    if (!side_by_side || Elements(call) >= kSplitFrom) LANEWISE_RETURN_IF_ERROR(Run(call, options));
  }
  return {};
}

}  // namespace lanewise::python
