#include "runtime/target.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cctype>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/runtime/target_test.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {
int64_t OwnBit() { return HWY_TARGET; }
}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

HWY_EXPORT(OwnBit);

std::vector<std::string> Names(std::span<const Target> targets) {
  std::vector<std::string> names;
  for (const Target& target : targets) names.emplace_back(target.name);
  return names;
}

TEST(Targets, AreCompiledBestFirst) {
#if defined(__x86_64__)
  EXPECT_THAT(Names(CompiledTargets()), ElementsAre("AVX3_ZEN4", "AVX3", "AVX2", "SSE2"));
#elif defined(__aarch64__)
  EXPECT_THAT(Names(CompiledTargets()), ElementsAre("SVE", "NEON_BF16", "NEON"));
#else
  EXPECT_THAT(Names(CompiledTargets()), ElementsAre("RVV", "EMU128"));
#endif
  EXPECT_EQ(SupportedTargets().back().bit, CompiledTargets().back().bit);
}

TEST(Targets, IndexTheirOwnEntryOfADispatchTable) {
  for (const Target& target : SupportedTargets()) {
    EXPECT_EQ(HWY_DISPATCH_TABLE(OwnBit)[target.index](), target.bit) << target.name;
    EXPECT_GE(target.vector_bytes, 16) << target.name;
  }
}

// tools/test_cpus.sh sets this, so that an emulator which ignored its CPU model would be noticed.
TEST(Targets, MatchTheEmulatedCpu) {
  const char* expected = std::getenv("LANEWISE_EXPECTED_TARGET");
  if (expected == nullptr) GTEST_SKIP() << "not run by tools/test_cpus.sh";
  const Target& best = SupportedTargets().front();
  EXPECT_EQ(std::string(best.name) + "/" + std::to_string(8 * best.vector_bytes), expected);
}

TEST(FindTarget, IgnoresLetterCase) {
  for (const Target& expected : SupportedTargets()) {
    std::string name(expected.name);
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
    const Target* found = nullptr;
    ASSERT_TRUE(FindTarget(name, found).ok());
    EXPECT_EQ(found, &expected);
  }
}

TEST(FindTarget, RefusesAnAbsentTargetByListingThosePresent) {
  const Target* found = nullptr;
  const Status status = FindTarget("AVX", found);
  EXPECT_EQ(status.code(), StatusCode::kNotFound);
  EXPECT_THAT(status.message(), HasSubstr("'AVX' is not in this build"));
  for (const std::string& name : Names(SupportedTargets())) {
    EXPECT_THAT(status.message(), HasSubstr(name));
  }
  for (const Target& target : CompiledTargets()) {
    if (target.vector_bytes != 0) continue;
    EXPECT_THAT(FindTarget(target.name, found).message(), HasSubstr("does not run on this CPU"));
  }
}

// The default is read once, so each case has a process of its own.
[[noreturn]] void PrintDefaultTarget(const std::string& variable) {
  setenv("LANEWISE_TARGET", variable.c_str(), 1);
  const Target* found = nullptr;
  const Status status = FindTarget("", found);
  std::cerr << "<" << (status.ok() ? std::string(found->name) : status.message()) << ">";
  _Exit(0);
}

TEST(FindTarget, DefaultsToTheVariableElseTheBest) {
  const std::vector<std::string> names = Names(SupportedTargets());
  const testing::ExitedWithCode ok(0);
  EXPECT_EXIT(PrintDefaultTarget(""), ok, "<" + names.front() + ">");
  EXPECT_EXIT(PrintDefaultTarget(names.back()), ok, "<" + names.back() + ">");
  EXPECT_EXIT(PrintDefaultTarget("z80"), ok, "LANEWISE_TARGET 'z80' .*" + names.back());
}

TEST(CpuCapabilities, DescribeTheBestTarget) {
  const Capabilities& capabilities = CpuCapabilities();
  const std::string_view best = SupportedTargets().front().name;
  const bool has_both_dots = best == "AVX3_ZEN4" || best == "NEON_BF16";
  EXPECT_EQ(capabilities.fma, best != "SSE2" && best != "EMU128");
  EXPECT_EQ(capabilities.bf16_dot, has_both_dots);
  EXPECT_EQ(capabilities.int8_dot, has_both_dots || best == "SVE");
  EXPECT_TRUE(!capabilities.amx || best == "AVX3_ZEN4");
  EXPECT_GE(capabilities.l1_bytes, 4096);
  EXPECT_GE(capabilities.l2_bytes, capabilities.l1_bytes);
  EXPECT_GE(capabilities.l3_bytes, capabilities.l2_bytes);
  EXPECT_FALSE(capabilities.cpu.empty());
}

}  // namespace
}  // namespace lanewise
#endif  // HWY_ONCE
