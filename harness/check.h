// Checks any kernel against its reference and the numeric contract, on arguments of its own making.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "harness/problem.h"
#include "harness/trial.h"
#include "runtime/status.h"
#include "runtime/target.h"

namespace lanewise::harness {

struct CheckOptions {
  std::span<const Target> targets = SupportedTargets();
  // The only variant to run. If empty, all that this CPU can run and the registry's own choice.
  std::string_view variant = {};
  // 0 is brief enough for an emulator. Otherwise, the number of full rounds, each on new arguments.
  int depth = 1;
  uint64_t seed = 0;
  Caller caller = nullptr;  // Stands in for lanewise::Call.
};

// What a check did.
struct Coverage {
  int64_t calls = 0;
  int64_t threaded_calls = 0;
  int64_t elements = 0;        // Results on finite inputs that the reference bounded.
  int64_t loose_elements = 0;  // Those of them that it could not bound within a tenth.
};

// Describes the first call that goes wrong. Adds to `coverage`.
Status Check(const Subject& subject, const CheckOptions& options, Coverage& coverage);

}  // namespace lanewise::harness
