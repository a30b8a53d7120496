#include "python/native/trials.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "harness/check.h"
#include "harness/workload.h"
#include "python/native/kernels.h"

namespace lanewise::python {
namespace {

using harness::Subject;
using harness::Workload;

constexpr std::chrono::milliseconds kTimingPeriod(30);

void MakeSubject(Subject* subject, const Kernel& kernel, size_t number, const nb::bytes& path) {
  const auto find = reinterpret_cast<decltype(&harness::LanewiseFindReference)>(
      LoadSymbol(path, "LanewiseFindReference"));
  const Instance& instance = kernel.instances[number];
  const harness::Reference* reference =
      find(std::string(kernel.library).c_str(), std::string(kernel.name).c_str(),
           std::string(instance.name).c_str());
  if (reference == nullptr) Raise(Error(StatusCode::kNotFound, kernel.name, " has no reference"));
  new (subject) Subject{&kernel, &instance, reference};
}

// Returns the number of calls made.
int64_t Check(const Subject& subject, int64_t target_bits, int depth, uint64_t seed) {
  std::vector<Target> targets;
  for (const Target& target : SupportedTargets()) {
    if ((target.bit & target_bits) != 0) targets.push_back(target);
  }
  harness::Coverage coverage;
  RaiseIfError(
      harness::Check(subject, {.targets = targets, .depth = depth, .seed = seed}, coverage));
  return coverage.calls;
}

// Seconds for one call, in the best of at least three batches.
double Time(Workload& workload, FunctionRef<void()> call) {
  const auto end = std::chrono::steady_clock::now() + kTimingPeriod;
  double best = std::numeric_limits<double>::infinity();
  for (int batches = 0; batches < 3 || std::chrono::steady_clock::now() < end; ++batches) {
    best = std::min(best, workload.TimeBatch(call));
  }
  return best / workload.batch();
}

}  // namespace

void DefineTrials(nb::module_& module) {
  nb::class_<Subject>(module, "Subject")
      .def("__init__", MakeSubject)
      .def_prop_ro("name", &Subject::Name)
      .def("check", Check);
  nb::class_<Workload>(module, "Workload")
      .def(nb::new_([](const Subject& subject, int64_t elements) {
        auto workload = std::make_unique<Workload>();
        RaiseIfError(workload->Prepare(subject, {.elements = elements}, harness::kArrangements[0]));
        return workload.release();
      }))
      .def_prop_ro("description", [](const Workload& self) { return self.problem().Describe(); })
      .def_prop_ro("bytes", &Workload::bytes)
      .def("time_kernel",
           [](Workload& self, std::string_view target, std::string_view variant) {
             return Time(self, [&] {
               RaiseIfError(self.RunKernel({.target = target, .variant = variant}));
             });
           })
      .def("time_scalar_loop",
           [](Workload& self) { return Time(self, [&] { self.RunScalarLoop(); }); });
}

}  // namespace lanewise::python
