// A call that repeats an earlier one's shapes skips most checks and planning, and must not show it.
#include "runtime/driver/memo.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "generated/kernels.h"
#include "gtest/gtest.h"
#include "runtime/executor.h"
#include "runtime/packed.h"
#include "runtime/registry.h"

namespace lanewise {
namespace {

using Floats = std::vector<float>;
using Arguments = std::vector<Argument>;

Floats Counting(size_t size, float first = 1) {
  Floats values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class MemoTest : public testing::Test {
 protected:
  MemoTest() { ForgetCalls(); }

  // Makes a call until it is remembered.
  void Learn(std::string_view name, const Arguments& arguments, const Options& options = {}) {
    ASSERT_TRUE(FindKernel(name, kernel_).ok());
    ASSERT_TRUE(FindInstance(*kernel_, arguments, std::nullopt, instance_).ok());
    for (int i = 0; i < kMissesForMemo; ++i) ASSERT_TRUE(Call(*kernel_, arguments, options).ok());
    ASSERT_TRUE(Repeats(arguments, options));
  }

  bool Repeats(const Arguments& arguments, const Options& options = {}) const {
    return RunRemembered(*instance_, arguments, options);
  }

 private:
  const Kernel* kernel_ = nullptr;
  const Instance* instance_ = nullptr;
};

TEST_F(MemoTest, TakesNewAddressesAndScalars) {
  for (const int64_t step : {1, 2}) {  // As one tile, and staged.
    Floats x = Counting(40), y(40), other_x = Counting(40, 100), other_y(40, 1.0F);
    const auto view = [&](Floats& of) { return View(of.data(), {20}, {step}); };
    Learn("axpy", {1.0, view(x).array(), view(y).array()});
    const Floats before = y;
    ASSERT_TRUE(Repeats({3.0, view(other_x).array(), view(other_y).array()}));
    EXPECT_EQ(y, before);
    for (int i = 0; i < 20; ++i) EXPECT_EQ(other_y[i * step], 1 + 3 * other_x[i * step]);
  }
}

TEST_F(MemoTest, KnowsEveryDifferenceInAnArray) {
  Floats x(64), y(64);
  const View<float> from(x.data(), {2, 3}), to(y.data(), {2, 3});
  Learn("accumulate", {to.array(), from.array()});
  const auto repeats_with = [&](const auto& change) {
    Array array = to.array();
    change(array);
    return Repeats({array, from.array()});
  };
  const std::array<int64_t, 2> other_shape = {2, 2}, other_strides = {16, 4};
  EXPECT_TRUE(repeats_with([&](Array& array) { array.data = &y[1]; }));
  EXPECT_FALSE(
      repeats_with([&](Array& array) { array.data = reinterpret_cast<char*>(&y[1]) + 1; }));
  EXPECT_FALSE(repeats_with([](Array& array) { array.data = nullptr; }));
  EXPECT_FALSE(repeats_with([](Array& array) { array.dtype = DType::kI32; }));
  EXPECT_FALSE(repeats_with([](Array& array) { array.writable = false; }));
  EXPECT_FALSE(repeats_with([](Array& array) { array.rank = 1; }));
  EXPECT_FALSE(repeats_with([](Array& array) { array.shape = nullptr; }));
  EXPECT_FALSE(repeats_with([](Array& array) { array.strides = nullptr; }));
  EXPECT_FALSE(repeats_with([&](Array& array) { array.shape = other_shape.data(); }));
  EXPECT_FALSE(repeats_with([&](Array& array) { array.strides = other_strides.data(); }));
  EXPECT_FALSE(Repeats({to.array()}));
  EXPECT_FALSE(Repeats({to.array(), 1.0}));
  EXPECT_FALSE(Repeats({to.array(), from.array()}, {.variant = "contiguous"}));
  EXPECT_FALSE(Repeats({to.array(), from.array()}, {.target = "no such target"}));
}

TEST_F(MemoTest, RepeatsJustWhereArraysAreApartOrMeetAsBefore) {
  Floats memory(64);
  for (const int64_t learnt : {-20, 0, 1, 20}) {
    ForgetCalls();
    const View<float> to(&memory[30], {4}, {-2});  // Elements 24 to 30.
    const auto from = [&](int64_t distance) { return View(&memory[30 + distance], {4}, {-2}); };
    Learn("accumulate", {to.array(), from(learnt).array()});
    for (int64_t distance = -20; distance <= 20; ++distance) {
      const bool expected = std::abs(learnt) > 6 ? std::abs(distance) > 6 : distance == learnt;
      EXPECT_EQ(Repeats({to.array(), from(distance).array()}), expected)
          << learnt << ", " << distance;
    }
  }
}

TEST_F(MemoTest, StillChecksAssertsScalarsAndPositions) {
  Floats x = Counting(6), weight(3, 1.0F), y(6);
  const View<float> in(x.data(), {2, 3}), out(y.data(), {2, 3}), weights(weight);
  Learn("rms_norm", {in.array(), weights.array(), out.array(), 0.5});
  std::ranges::fill(y, 7.0F);
  EXPECT_EQ(rms_norm(in, weight, out, -1).message(), "rms_norm: assertion failed: eps >= 0");
  EXPECT_FALSE(Repeats({in.array(), weights.array(), out.array(), true}));
  EXPECT_EQ(y, Floats(6, 7.0F));

  std::vector<int64_t> positions = {1, 0};
  const View<int64_t> indices(positions);
  Learn("embedding", {indices.array(), in.array(), out.array()});
  EXPECT_EQ(y, (Floats{4, 5, 6, 1, 2, 3}));
  positions = {0, 2};
  EXPECT_FALSE(Repeats({indices.array(), in.array(), out.array()}));
  EXPECT_EQ(y, (Floats{4, 5, 6, 1, 2, 3}));
}

TEST_F(MemoTest, TellsPackedWeightsApart) {
  Floats a(2 * 20, 1.0F), c(2 * 20);
  for (const float weight : {1.0F, 2.0F, 3.0F}) {  // Each may get the last one's address.
    const Floats b(20 * 20, weight);
    Packed<float> packed;
    ASSERT_TRUE(Pack(View(b.data(), {20, 20}), packed).ok());
    const View<float> left(a.data(), {2, 20}), out(c.data(), {2, 20});
    const Arguments arguments = {left.array(), packed.matrix->array(), out.array()};
    if (weight > 1) {
      EXPECT_FALSE(Repeats(arguments));
    }
    Learn("matmul", arguments);
    EXPECT_EQ(c, Floats(2 * 20, 20 * weight));
  }
}

// Has `threads`, runs tasks in turn, and between them makes a call of its own.
class Meddler final : public Executor {
 public:
  explicit Meddler(int threads) : threads_(threads) {}
  int Concurrency() const override { return threads_; }
  void Run(int count, FunctionRef<void(int)> task) override {
    most_tasks = std::max(most_tasks, count);
    for (int i = 0; i < count; ++i) {
      if (meddle) meddle();
      task(i);
    }
  }

  std::function<void()> meddle;
  int most_tasks = 0;

 private:
  int threads_;
};

TEST_F(MemoTest, FollowsTheExecutorAndSurvivesItsCalls) {
  constexpr size_t kSize = 1'200'000;  // Work for three threads, even with 2,048-bit vectors.
  Floats x(kSize, 1.0F), y(kSize), other_x(kSize, 5.0F), other_y(kSize);
  const View<float> from(x), to(y);
  Meddler two(2), three(3);
  Learn("accumulate", {to.array(), from.array()}, {.executor = &two});
  std::ranges::fill(y, 0.0F);
  SerialExecutor alone;
  three.meddle = [&] { EXPECT_TRUE(accumulate(other_y, other_x, {.executor = &alone}).ok()); };
  two.most_tasks = 0;
  EXPECT_TRUE(accumulate(y, x, {.executor = &three}).ok());
  EXPECT_EQ(two.most_tasks, 0);
  EXPECT_EQ(three.most_tasks, 3);
  EXPECT_EQ(y, x);
  EXPECT_EQ(other_y, Floats(kSize, 15.0F));
}

TEST_F(MemoTest, BelongsToOneThreadAndEndsWithAnUnloading) {
  Floats x(8), y(8);
  const View<float> from(x), to(y);
  const Arguments arguments = {to.array(), from.array()};
  Learn("accumulate", arguments);
  std::thread([&] {
    EXPECT_FALSE(Repeats(arguments));
    Learn("accumulate", arguments);
  }).join();
  static constexpr Kernel kOther = {};
  (void)Registration(kOther);
  EXPECT_FALSE(Repeats(arguments));
}

}  // namespace
}  // namespace lanewise
