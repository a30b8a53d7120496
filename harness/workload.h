// A kernel with arguments to be timed on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "harness/placement.h"
#include "harness/problem.h"
#include "runtime/function_ref.h"
#include "runtime/options.h"
#include "runtime/status.h"

namespace lanewise::harness {

// How a workload's arrays are shaped and laid out.
struct Arrangement {
  std::string_view name;
  Layout main;    // Of the first array with the most axes.
  Layout others;  // Of the rest.
  int64_t row;    // The size of the last axis, if there are enough elements.
};

inline constexpr auto kArrangements = std::to_array<Arrangement>({
    {"contiguous", Layout::kContiguous, Layout::kContiguous, 1024},
    {"transposed", Layout::kTransposed, Layout::kContiguous, 256},
    {"columns", Layout::kTransposed, Layout::kTransposed, 256},
    {"sliced", Layout::kSliced, Layout::kSliced, 256},
    {"stepped", Layout::kStepped, Layout::kContiguous, 1024},
    {"rows3", Layout::kContiguous, Layout::kContiguous, 3},
    {"sliced3", Layout::kSliced, Layout::kSliced, 3},
});

class Workload {
 public:
  // Either the bytes of all arrays together, or the elements of the largest.
  struct Size {
    int64_t bytes = 0;
    int64_t elements = 0;
  };

  Status Prepare(const Subject& subject, Size size, const Arrangement& arrangement);

  // The points of the kernel's index space: the elements of a map, or a matmul's products.
  int64_t elements() const { return elements_; }
  // Read and written in one call, if each array is walked once.
  int64_t bytes() const { return bytes_; }
  const Problem& problem() const { return problem_; }
  const Placement& placement() const { return placement_; }

  Status RunKernel(const Options& options) const;
  // Only for the contiguous arrangement.
  void RunScalarLoop() const;

  // How many calls TimeBatch makes: so few that arrays updated in place stay finite and normal.
  int batch() const { return batch_; }
  // Restores the arrays that are updated in place, then returns the seconds that a batch takes.
  double TimeBatch(FunctionRef<void()> call);

 private:
  Problem problem_;
  Placement placement_;
  std::vector<Bytes> initial_;  // The extent of each InOut.
  std::vector<void*> pointers_;
  int64_t elements_ = 0;
  int64_t bytes_ = 0;
  int batch_ = 1;
};

}  // namespace lanewise::harness
