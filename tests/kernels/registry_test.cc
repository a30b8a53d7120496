// Checks every instance of every kernel that is linked in, on every target and in every variant.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "harness/check.h"
#include "harness/compare.h"
#include "harness/sample.h"
#include "runtime/driver/memo.h"
#include "runtime/footprint.h"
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

// Has a small call remembered, by making it on copies of its arrays, and counts it if it then is.
Status CallAfterRehearsal(const Kernel& kernel, std::span<const Argument> arguments,
                          const Options& options, int64_t& remembered) {
  std::vector<Argument> rehearsed(arguments.begin(), arguments.end());
  std::vector<std::vector<std::byte>> copies;
  for (Argument& argument : rehearsed) {
    auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    const Footprint footprint = FootprintOf(*array);
    const int64_t bytes = footprint.end - footprint.begin;
    if (bytes == 0 || bytes > 1 << 17) return Call(kernel, arguments, options);
    const int64_t offset = reinterpret_cast<intptr_t>(array->data) - footprint.begin;
    std::byte* copy = copies.emplace_back(bytes + 8).data() + footprint.begin % 8;
    std::memcpy(copy, static_cast<std::byte*>(array->data) - offset, bytes);
    array->data = copy + offset;
  }
  for (int i = 0; i < kMissesForMemo; ++i) (void)Call(kernel, rehearsed, options);
  const Instance* instance = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindInstance(kernel, arguments, std::nullopt, instance));
  if (!RunRemembered(*instance, arguments, options)) return Call(kernel, arguments, options);
  ++remembered;
  return {};
}

TEST_P(EachKernel, KeepsTheContractInRememberedCalls) {
  if (IsEmulated()) GTEST_SKIP() << "No vector code is involved";
  const Subject& subject = subjects_[Seed() % subjects_.size()];
  int64_t remembered = 0;
  const auto caller = [&](const auto&... call) { return CallAfterRehearsal(call..., remembered); };
  Coverage coverage;
  const CheckOptions options = {
      .targets = SupportedTargets().first(1), .depth = 0, .seed = Seed(), .caller = caller};
  EXPECT_TRUE(IsOk(Check(subject, options, coverage)));
  if (subject.instance->program->stages.size() == 1 && GetParam()->plan != "matmul") {
    EXPECT_GT(remembered, 0);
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
