// Checks every instance of every kernel that is linked in, on every target and in every variant.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "harness/check.h"
#include "harness/compare.h"
#include "harness/sample.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

using namespace harness;  // NOLINT(google-build-using-namespace)

uint64_t Seed() {
  const char* seed = std::getenv("LANEWISE_TEST_SEED");
  return seed == nullptr ? 0 : std::stoull(seed);
}

class EachKernel : public testing::TestWithParam<const Kernel*> {
 protected:
  void SetUp() override {
    ReportCrashes();
    ASSERT_TRUE(IsOk(AddSubjects(*GetParam(), subjects_)));
  }

  std::vector<Subject> subjects_;
};

TEST_P(EachKernel, KeepsTheContract) {
  uint64_t seed = Seed() << 16;
  for (const Subject& subject : subjects_) {
    Coverage coverage;
    const Status status = Check(subject, {.depth = Depth(), .seed = seed++}, coverage);
    EXPECT_TRUE(IsOk(status));
    if (!status.ok()) continue;
    EXPECT_GT(coverage.threaded_calls, 0) << subject.Name();
    EXPECT_LT(coverage.loose_elements, coverage.elements / 10) << subject.Name();
  }
}

// The loop that benchmarks compare with does the same job.
TEST_P(EachKernel, HasARightScalarLoop) {
  Random random(Seed());
  for (const Subject& subject : subjects_) {
    for (const Values values : {Values::kVaried, Values::kSpecial}) {
      Recipe recipe = {.values = values, .flags = random.Bits()};
      const std::vector<Axis> axes = subject.Axes();
      for (const Axis axis : axes) recipe.geometry.Set(axis, axes.size() == 1 ? 200 : 12);
      Problem problem;
      ASSERT_TRUE(IsOk(Sample(subject, recipe, random, problem)));
      EXPECT_TRUE(IsOk(Expectation(problem).Check(PlainOutputs(problem)))) << subject.Name();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EachKernel, testing::ValuesIn(Kernels()), [](const auto& each) {
  return std::string(each.param->library) + "_" + std::string(each.param->name);
});

}  // namespace
}  // namespace lanewise::test
