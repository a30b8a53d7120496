// Every library map gives the same bits on each target that has FMA. If LANEWISE_DIGESTS names a
// file, their digests go there, for same_bits_everywhere.sh to compare between CPUs.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"
#include "harness/compare.h"
#include "harness/sample.h"
#include "harness/trial.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

using namespace harness;  // NOLINT(google-build-using-namespace)

bool HasFma(std::string_view target) { return !target.starts_with("SS") && target != "EMU128"; }

// FNV-1a, since std::hash differs between standard libraries.
uint64_t Digest(const Problem& problem, Outputs outputs) {
  uint64_t digest = 0xCBF29CE484222325;
  for (size_t number = 0; number < outputs.size(); ++number) {
    UnifyNans(problem.dtype(number), outputs[number]);
    for (const std::byte byte : outputs[number]) {
      digest = (digest ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
    }
  }
  return digest;
}

void ExpectSameBits(const Subject& map, const std::vector<std::string_view>& targets,
                    std::ostream& digests) {
  Random random(0);
  TrialRunner runner(0);
  digests << map.Name();
  for (uint64_t round = 0; round < 8; ++round) {
    Recipe recipe = {.values = round < 4 ? Values::kVaried : Values::kSpecial, .flags = round};
    const std::vector<Axis> axes = map.Axes();
    for (const Axis axis : axes) recipe.geometry.Set(axis, axes.size() == 1 ? 1001 : 19);
    Problem problem;
    ASSERT_TRUE(IsOk(Sample(map, recipe, random, problem)));
    Outputs first;
    for (const std::string_view target : targets) {
      Outputs outputs;
      ASSERT_TRUE(IsOk(runner.Run(problem, {target}, outputs)));
      if (first.empty()) first = outputs;
      ASSERT_TRUE(IsOk(CheckSameBits(problem, outputs, first)))
          << Trial{target}.Describe(problem) << " differs from " << targets[0];
    }
    digests << ' ' << std::hex << Digest(problem, first);
  }
  digests << '\n';
}

TEST(SameBits, OnEveryTargetWithFma) {
  std::vector<std::string_view> targets = TargetNames();
  std::erase_if(targets, [](std::string_view target) { return !HasFma(target); });
  if (targets.empty()) GTEST_SKIP() << "this CPU has no target with FMA";
  std::vector<Subject> maps;
  for (const Kernel* kernel : Kernels()) {
    if (kernel->plan == "map") ASSERT_TRUE(IsOk(AddSubjects(*kernel, maps)));
  }
  ASSERT_FALSE(maps.empty());

  std::ostringstream digests;
  for (const Subject& map : maps) ExpectSameBits(map, targets, digests);
  if (const char* path = std::getenv("LANEWISE_DIGESTS")) {
    EXPECT_TRUE(std::ofstream(path) << digests.str() << std::flush) << "cannot write " << path;
  }
}

}  // namespace
}  // namespace lanewise::test
