// One call of a kernel on a problem, watched for writes that it should not make.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compare.h"
#include "harness/placement.h"
#include "harness/problem.h"
#include "harness/random.h"
#include "runtime/call.h"
#include "runtime/status.h"

namespace lanewise::harness {

struct Trial {
  std::string_view target;
  std::string_view variant = {};
  std::vector<Layout> layouts = {};  // By parameter number. Contiguous where left out.
  Side side = Side::kEnd;
  bool share = false;  // Uses the problem's alias and zero strides.
  int threads = 1;

  // All that is needed to understand a failure.
  std::string Describe(const Problem& problem) const;
};

using Caller = std::function<Status(const Kernel&, std::span<const Argument>, const Options&)>;

class TrialRunner {
 public:
  // A null `caller` means lanewise::Call.
  explicit TrialRunner(uint64_t seed, Caller caller = nullptr);

  // Fails if the call does, unless the problem must be refused, or if it writes to any byte that is
  // not an output's. The message does not describe the trial.
  Status Run(const Problem& problem, const Trial& trial, Outputs& outputs);

  // Whether the last call shared its work among threads.
  bool was_threaded() const { return was_threaded_; }

 private:
  Random random_;
  Caller caller_;
  Placement placement_;
  bool was_threaded_ = false;
};

// From now on, a kernel that touches a protected page prints its trial before the process dies.
void ReportCrashes();

}  // namespace lanewise::harness
