// What is particular to AMX: that it runs, and that it shares the process with others.

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/gemm/gemm.h"
#include "tests/gemm/testing.h"

#ifdef __x86_64__
#include <sys/syscall.h>
#include <unistd.h>

namespace lanewise::gemm {
namespace {

bool IsGranted() { return syscall(SYS_arch_prctl, 0x1023, 18) == 0; }

class AmxTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!target_.amx) GTEST_SKIP() << "this CPU has no AMX";
    a_.FillWithFractions(1);
    b_.FillWithFractions(2);
  }

  // AMX sums in an order of its own, which shows in these values.
  bool HasTheBitsOfVectors() const {
    Target vectors = target_;
    vectors.amx = false;
    return Multiply(ProblemOf(a_, b_), target_, {}, a_, b_) ==
           Multiply(ProblemOf(a_, b_), vectors, {}, a_, b_);
  }

  const Target& target_ = SupportedTargets().front();
  Matrix a_{DType::kBF16, 200, 300};
  Matrix b_{DType::kBF16, 300, 70};
};

TEST_F(AmxTest, RunsIfTheSystemGrantsIt) {
  const bool used_vectors = HasTheBitsOfVectors();
  EXPECT_NE(used_vectors, IsGranted());
}

TEST_F(AmxTest, LeavesTheProductToVectorsIfASignalStackIsTooSmall) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process has no permission yet.
  const auto run = [&] {
    static std::array<char, 8192> memory;
    const stack_t stack = {.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
    std::_Exit(sigaltstack(&stack, nullptr) == 0 && HasTheBitsOfVectors() ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(AmxTest, SurvivesAnEpilogueThatUsesAmxItself) {
  if (!IsGranted()) GTEST_SKIP() << "the system refuses AMX";
  const std::vector<double> expected = Multiply(ProblemOf(a_, b_), target_, {}, a_, b_);
  PretendThreads one(1);
  Gemm product;
  ASSERT_TRUE(product.Prepare(ProblemOf(a_, b_), target_, {.executor = &one}).ok());
  std::vector<double> sums(expected.size());
  int blocks = 0;
  product.Run([&](int64_t) { return Operands{a_.data(), b_.data()}; },
              [&](const Block& block) {
                for (int64_t r = 0; r < block.rows; ++r) {
                  std::copy_n(reinterpret_cast<float*>(block.sums + r * block.row_stride),
                              block.columns,
                              &sums[(block.first_row + r) * b_.columns() + block.first_column]);
                }
                alignas(64) std::array<uint8_t, 64> one_word = {1};
                one_word[16] = 4;
                one_word[48] = 1;
                asm volatile("ldtilecfg %0" : : "m"(one_word));
                if (++blocks % 2 == 0) asm volatile("tilerelease");
              });
  EXPECT_GT(blocks, 2);
  EXPECT_EQ(sums, expected);
}

}  // namespace
}  // namespace lanewise::gemm
#endif
