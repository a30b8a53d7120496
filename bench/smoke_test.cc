// Runs the benchmark briefly, and looks at what it prints but not at the figures.

#include <string>
#include <vector>

#include "bench/run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/registry.h"
#include "runtime/target.h"

namespace lanewise::bench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string Output(std::vector<std::string> flags, int expected_status = 0) {
  // Google Benchmark remembers flags from one run to the next.
  flags.insert(flags.begin(), {"bench", "--benchmark_min_time=1x", "--benchmark_filter=all"});
  std::vector<char*> arguments;
  arguments.reserve(flags.size());
  for (std::string& flag : flags) arguments.push_back(flag.data());
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int status = RunBenchmarks(arguments);
  std::string output = testing::internal::GetCapturedStdout();
  output += testing::internal::GetCapturedStderr();
  EXPECT_EQ(status, expected_status) << output;
  return output;
}

TEST(Bench, HasARowForEachKernelAndAColumnForEachTarget) {
  const std::string table = Output({"--sizes=32"});
  for (const Target& target : SupportedTargets()) EXPECT_THAT(table, HasSubstr(target.name));
  for (const Kernel* kernel : Kernels()) {
    EXPECT_THAT(table, ContainsRegex("\n" + std::string(kernel->name) + "/[^\n]*[0-9]x\n"));
  }
}

TEST(Bench, SelectsVariantsLayoutsAndThreads) {
  const std::string table =
      Output({"--kernels=row_sum", "--targets=best", "--sizes=256", "--variants=all",
              "--layouts=all", "--threads=2", "--benchmark_filter=T=f32"});
  EXPECT_THAT(table, ContainsRegex("threads:2/layout:rows3/variant:short_rows +[0-9.]+ +\\[[0-9]"));
  EXPECT_THAT(table, Not(HasSubstr("T=f16")));
}

TEST(Bench, ComparesLargeArraysWithStreaming) {
  const std::string table = Output({"--kernels=axpy,cast", "--targets=best", "--sizes=2^15",
                                    "--baseline=stream", "--benchmark_filter=T=f32|S=f32,D=f64"});
  EXPECT_THAT(table, ContainsRegex("\naxpy/T=f32[^\n]*[0-9]%\ncast/[^\n]*[0-9]%\n"));
}

TEST(Bench, WritesJson) {
  const std::string json = Output({"--kernels=dot", "--sizes=32", "--benchmark_format=json"});
  EXPECT_THAT(json, HasSubstr(R"("name": "dot/T=f32,R=f32/size:32/scalar)"));
  EXPECT_THAT(json, HasSubstr(R"("speedup": )"));
}

TEST(Bench, NamesABadFlag) {
  for (const std::string flag : {"kernels", "targets", "variants", "layouts", "sizes", "threads"}) {
    EXPECT_THAT(Output({"--" + flag + "=nonsense"}, 1), HasSubstr("nonsense"));
  }
  EXPECT_THAT(Output({"--nonsense"}, 1), HasSubstr("--nonsense"));
}

}  // namespace
}  // namespace lanewise::bench
