#include "python/native/batch.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/call.h"
#include "runtime/executor.h"
#include "runtime/footprint.h"
#include "runtime/program.h"

namespace lanewise::python {
namespace {

// From so many elements on, a call gets all the threads to itself. One that cannot be cut into
// pieces does so sooner.
constexpr int64_t kAloneFrom = 1 << 19;
constexpr int64_t kAloneUncutFrom = 1 << 16;
// Work is counted in elements. This is what a call costs beyond its own.
constexpr int64_t kWorkPerCall = 1 << 9;
constexpr int64_t kCutAtMultiplesOf = 64;  // So that no two threads write one cache line.

struct Access : Footprint {
  bool written;
};

// True only if no array that is written meets another, so that the order cannot matter.
bool AreIndependent(std::span<const BatchedCall> calls) {
  if (calls.size() == 1) return true;
  std::vector<Access> accesses;
  accesses.reserve(4 * calls.size());
  for (const BatchedCall& call : calls) {
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const auto* array = std::get_if<Array>(&call.arguments[i]);
      if (array == nullptr || Elements(*array) == 0) continue;
      accesses.push_back({FootprintOf(*array), call.kernel->parameters[i].is_written()});
    }
  }
  std::ranges::sort(accesses, {}, &Access::begin);
  intptr_t used_until = 0;
  intptr_t written_until = 0;
  for (const Access& access : accesses) {
    if (access.begin < (access.written ? used_until : written_until)) return false;
    used_until = std::max(used_until, access.end);
    if (access.written) written_until = std::max(written_until, access.end);
  }
  return true;
}

Status RunWhole(const BatchedCall& call, const Options& options) {
  return Call(*call.kernel, *call.instance, call.arguments, options);
}

// Whether the call is a map over contiguous arrays of one shape.
bool CanCut(const BatchedCall& call) {
  if (call.kernel->plan != "map" || call.kernel->axes.size() != 1) return false;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const auto* array = std::get_if<Array>(&call.arguments[i]);
    if (array == nullptr) continue;
    if (!call.kernel->parameters[i].has_leading() || !FootprintOf(*array).is_dense) return false;
  }
  return true;
}

Status RunPiece(const BatchedCall& call, int64_t first, int64_t count, const Options& options) {
  std::array<int64_t, kMaxParameters> strides;
  std::vector<Argument> arguments(call.arguments.begin(), call.arguments.end());
  for (size_t i = 0; i < arguments.size(); ++i) {
    auto* array = std::get_if<Array>(&arguments[i]);
    if (array == nullptr) continue;
    strides[i] = SizeOf(array->dtype);
    void* data = static_cast<std::byte*>(array->data) + first * strides[i];
    *array = {data, array->dtype, array->writable, 1, &count, &strides[i]};
  }
  return Call(*call.kernel, *call.instance, arguments, options);
}

// Calls that one parallel region serves together, so that a thread meets the same elements at every
// step. Each worker takes an equal part of the larger ones, as it did in the operations that made
// their gradients. The others are laid end to end along a line, of which it takes an equal stretch.
class SharedCalls {
 public:
  explicit SharedCalls(int threads) : threads_(threads) {}

  // Returns false if the call is too large to belong here.
  bool Add(const BatchedCall& call) {
    const int64_t elements = Elements(call);
    const bool can_cut = elements >= kWorkPerThread && CanCut(call);
    if (elements >= (can_cut ? kAloneFrom : kAloneUncutFrom)) return false;
    if (can_cut && elements >= threads_ * kWorkPerThread) {
      parted_.push_back({&call, 0, elements, true});
      return true;
    }
    stretches_.push_back({&call, work_, elements, can_cut});
    work_ += elements + kWorkPerCall;
    return true;
  }

  int64_t UsefulWorkers() const {
    if (!parted_.empty()) return threads_;
    // Proving a call independent and handing it to another core costs more than making it.
    return (work_ - 3 * kWorkPerCall * (std::ssize(stretches_) - 1)) / kWorkPerThread;
  }

  Status Run(int workers, Options options) const {
    SerialExecutor alone;
    Executor& executor = *std::exchange(options.executor, &alone);
    std::vector<Status> failures(workers);
    ParallelFor(executor, workers, workers, [&](int /*worker*/, int64_t part) {
      Status status = RunPart(part, workers, options);
      if (!status.ok()) failures[part] = std::move(status);
    });
    for (const Status& failure : failures) LANEWISE_RETURN_IF_ERROR(failure);
    return {};
  }

 private:
  struct Stretch {
    const BatchedCall* call;
    int64_t start;
    int64_t elements;
    bool can_cut;

    // How many of the elements are done before `point`. A call that is not cut goes by its middle.
    int64_t Before(int64_t point) const {
      const int64_t passed = point - start;
      if (!can_cut) return passed > elements / 2 ? elements : 0;
      if (passed >= elements) return elements;
      return std::max<int64_t>(passed, 0) / kCutAtMultiplesOf * kCutAtMultiplesOf;
    }
  };

  Status RunPart(int64_t part, int64_t parts, const Options& options) const {
    for (const Stretch& whole : parted_) {
      const int64_t first = whole.Before(whole.elements * part / parts);
      const int64_t end = whole.Before(whole.elements * (part + 1) / parts);
      LANEWISE_RETURN_IF_ERROR(RunPiece(*whole.call, first, end - first, options));
    }
    if (stretches_.empty()) return {};
    return RunBetween(work_ * part / parts, work_ * (part + 1) / parts, options);
  }

  Status RunBetween(int64_t begin, int64_t end, const Options& options) const {
    auto at = std::ranges::upper_bound(stretches_, begin, {}, &Stretch::start) - 1;
    for (; at != stretches_.end() && at->start < end; ++at) {
      const int64_t first = at->Before(begin);
      const int64_t count = at->Before(end) - first;
      if (at->elements == 0 ? at->start >= begin : count == at->elements) {
        LANEWISE_RETURN_IF_ERROR(RunWhole(*at->call, options));
      } else if (count > 0) {
        LANEWISE_RETURN_IF_ERROR(RunPiece(*at->call, first, count, options));
      }
    }
    return {};
  }

  int threads_;
  std::vector<Stretch> parted_;
  std::vector<Stretch> stretches_;
  int64_t work_ = 0;
};

}  // namespace

Status CheckCall(const BatchedCall& call, const Options& options) {
  const Program& program = *call.instance->program;
  const Program without_stages = {program.prepare, {}, {}, program.code};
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
  SerialExecutor alone;
  Options in_turn = options;
  if (const int threads = options.executor->Concurrency(); threads > 1) {
    SharedCalls small(threads);
    std::vector<const BatchedCall*> large;
    for (const BatchedCall& call : calls) {
      if (!small.Add(call)) large.push_back(&call);
    }
    const auto workers = static_cast<int>(std::min<int64_t>(threads, small.UsefulWorkers()));
    if (workers > 1 && AreIndependent(calls)) {
      LANEWISE_RETURN_IF_ERROR(small.Run(workers, options));
      for (const BatchedCall* call : large) LANEWISE_RETURN_IF_ERROR(RunWhole(*call, options));
      return {};
    }
    if (workers <= 1 && large.empty()) in_turn.executor = &alone;
  }
  for (const BatchedCall& call : calls) LANEWISE_RETURN_IF_ERROR(RunWhole(call, in_turn));
  return {};
}

}  // namespace lanewise::python
