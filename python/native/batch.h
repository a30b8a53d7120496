// Many calls of kernels as one: all are checked before any runs, and small ones share the threads.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/array.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "runtime/status.h"

namespace lanewise::python {

// The fewest elements of an optimizer's step that pay for a thread.
inline constexpr int64_t kWorkPerThread = 12 << 10;

inline int64_t Elements(const Array& array) {
  int64_t count = 1;
  for (int i = 0; i < array.rank; ++i) count *= array.shape[i];
  return count;
}

struct BatchedCall {
  const Kernel* kernel;
  const Instance* instance;
  std::span<const Argument> arguments;
};

// Makes the checks of `Call` that depend on the arguments, and runs nothing.
Status CheckCall(const BatchedCall& call, const Options& options);

// The elements of the call's largest array.
int64_t Elements(const BatchedCall& call);

// Has the effect of making the checked `calls` one after another. `options` must name an executor.
// A map may be cut into several calls, so it must not ask for `size(...)` or `index(...)`.
// It can still fail part-way, for lack of scratch memory or on the `max` of nothing.
Status RunBatch(std::span<const BatchedCall> calls, const Options& options);

}  // namespace lanewise::python
