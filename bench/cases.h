// What the flags ask to be measured.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/problem.h"
#include "harness/workload.h"
#include "runtime/status.h"

namespace lanewise::bench {

extern const char kFlagHelp[];

// One cell of the table.
struct Case {
  enum class Runner : uint8_t { kScalarLoop, kStream, kKernel };

  harness::Subject subject;
  harness::Workload::Size size;
  const harness::Arrangement* arrangement;
  int threads;
  Runner runner;
  std::string_view target = {};
  std::string_view variant = {};

  std::string row = {};       // The kernel, and each choice that is not the default.
  std::string column = {};    // A target, "scalar" or "stream".
  std::string baseline = {};  // The name of an earlier case to compare with, or empty.
  std::string ratio = {};     // The name of the counter that holds that comparison.

  std::string Name() const { return row + "/" + column; }
};

// `flags` are those that Google Benchmark left.
Status ListCases(const std::vector<std::string_view>& flags, std::vector<Case>& cases);

}  // namespace lanewise::bench
