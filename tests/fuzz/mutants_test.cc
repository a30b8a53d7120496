// A damaged spec that the compiler accepts must become code that agrees with its reference.

#include <vector>

#include "gtest/gtest.h"
#include "harness/check.h"
#include "harness/trial.h"
#include "runtime/registry.h"

namespace lanewise::harness {
namespace {

TEST(Mutants, KeepTheContract) {
  ReportCrashes();
  std::vector<Subject> subjects;
  for (const Kernel* kernel : Kernels()) ASSERT_EQ(AddSubjects(*kernel, subjects).message(), "");
  ASSERT_FALSE(subjects.empty());
  const CheckOptions options = {.targets = SupportedTargets().first(1), .depth = 0};
  Coverage coverage;
  for (const Subject& subject : subjects) {
    EXPECT_EQ(Check(subject, options, coverage).message(), "");
  }
  EXPECT_LT(coverage.loose_elements, coverage.elements / 2);
}

}  // namespace
}  // namespace lanewise::harness
