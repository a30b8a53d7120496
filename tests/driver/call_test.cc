// What a caller sees: typed functions, calls by name, and refusals that write nothing.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "generated/kernels.h"
#include "gtest/gtest.h"
#include "runtime/executor.h"
#include "runtime/registry.h"
#include "runtime/target.h"

namespace lanewise {
namespace {

using enum StatusCode;
using Floats = std::vector<float>;

void ExpectError(const Status& status, StatusCode code, const std::string& message) {
  EXPECT_EQ(status.code(), code);
  EXPECT_EQ(status.message(), message);
}

class RefusalTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(out_, Floats(6, 7.0F)) << "a refused call wrote"; }

  const Floats in_ = {1, 2, 3, 4, 5, 6};
  Floats out_ = Floats(6, 7.0F);
};

TEST_F(RefusalTest, Shapes) {
  ExpectError(accumulate(View(out_.data(), {2, 3}), View(in_.data(), {3, 2})), kInvalidValue,
              "accumulate: argument 'src' has shape [3, 2], but 'dst' has shape [2, 3]: they must "
              "agree on the axes '...' (to broadcast, pass a view with zero strides)");
  ExpectError(layer_norm(View(in_.data(), {2, 3}), in_, in_, View(out_.data(), {2, 3})),
              kInvalidValue,
              "layer_norm: argument 'weight' has shape [6], but 'x' has shape [2, 3]: they must "
              "agree on axis 'n'");
  ExpectError(softmax(Single(in_[0]), Single(out_[0])), kInvalidValue,
              "softmax: argument 'x' has shape []; expected axes [..., n]");
  ExpectError(accumulate(View(out_.data(), {-1}), in_), kInvalidValue,
              "accumulate: argument 'dst' has a negative size: [-1]");
  ExpectError(accumulate(View(out_.data(), {2, 3}, {1}), in_), kInvalidValue,
              "accumulate: argument 'dst' needs one stride for each axis");
  ExpectError(accumulate(View(out_.data(), std::vector<int64_t>(17, 1)), in_), kInvalidValue,
              "accumulate: argument 'dst' has 17 axes; the limit is 16");
}

TEST_F(RefusalTest, SizesAndStridesThatOverflow) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  ExpectError(sum(View(in_.data(), {kHuge, kHuge}, {0, 0}), out_[0]), kInvalidValue,
              "sum: argument 'x' is too large: its sizes [1099511627776, 1099511627776] or "
              "strides overflow");
  EXPECT_EQ(sum(View(in_.data(), {3}, {INT64_MAX / 2}), out_[0]).code(), kInvalidValue);
  EXPECT_EQ(sum(View(in_.data(), {3}, {INT64_MIN / 4}), out_[0]).code(), kInvalidValue);
}

TEST_F(RefusalTest, NullData) {
  ExpectError(accumulate(out_, View<const float>(nullptr, {6})), kInvalidValue,
              "accumulate: argument 'src' has null data");
  EXPECT_TRUE(accumulate(View<float>(nullptr, {0}), View<const float>(nullptr, {0})).ok());
}

TEST_F(RefusalTest, Overlap) {
  const std::span all(out_);
  ExpectError(accumulate(all.subspan(1, 3), all.first(3)), kInvalidValue,
              "accumulate: argument 'dst' overlaps 'src' without being the same elements in the "
              "same places");
  ExpectError(accumulate(View(out_.data(), {6}, {0}), in_), kInvalidValue,
              "accumulate: argument 'dst' is an output, but its strides make its elements overlap");
  const View square(out_.data(), {2, 2});
  EXPECT_EQ(accumulate(square, View(out_.data(), {2, 2}, {1, 2})).code(), kInvalidValue);
  ExpectError(matmul(square, View(in_.data(), {2, 2}), square), kInvalidValue,
              "matmul: argument 'c' overlaps 'a', which it may share no memory with");
}

TEST_F(RefusalTest, Types) {
  const std::array<double, 6> doubles = {};
  const View wrong(doubles);
  const View in(in_);
  const View out(out_);
  const auto call = [](std::string_view name, std::initializer_list<Argument> arguments) {
    return Call(name, {arguments.begin(), arguments.size()});
  };
  ExpectError(call("accumulate", {out.array(), wrong.array()}), kInvalidType,
              "accumulate: argument 'src' has type f64; expected f32");
  ExpectError(call("softmax", {wrong.array(), out.array()}), kInvalidType,
              "softmax: argument 'y' has type f32; expected f64 when 'x' is f64");
  ExpectError(call("softmax", {in.array(), in.array()}), kInvalidValue,
              "softmax: argument 'y' is an output, but is read-only");
  ExpectError(call("softmax", {in.array()}), kInvalidType, "softmax: argument 'y' is missing");
  ExpectError(call("softmax", {1.0, out.array()}), kInvalidType,
              "softmax: argument 'x' must be an array; got a scalar");
  ExpectError(call("softmax", {in.array(), out.array(), 1.0}), kInvalidType,
              "softmax: takes 2 arguments; got 3");
  ExpectError(call("rms_norm", {in.array(), in.array(), out.array(), true}), kInvalidType,
              "rms_norm: argument 'eps' must be a float; got a bool");
}

TEST_F(RefusalTest, Values) {
  ExpectError(rms_norm(in_, in_, out_, -1.0), kInvalidValue,
              "rms_norm: assertion failed: eps >= 0");
  ExpectError(max(View(in_.data(), {6, 0}), out_), kInvalidValue,
              "max: axis 'n' is empty, and a max, min, argmax or argmin of nothing has no value");
  const std::array<int64_t, 2> positions = {0, 2};
  const Status status = embedding(positions, View(in_.data(), {2, 3}), View(out_.data(), {2, 3}));
  EXPECT_EQ(status.code(), kInvalidValue);
  EXPECT_NE(status.message().find("holds the position 2"), std::string::npos) << status.message();
}

TEST_F(RefusalTest, WhatIsAbsentListsWhatIsPresent) {
  const Status status = softmax(in_, out_, {.target = "MMX"});
  EXPECT_EQ(status.code(), kNotFound);
  for (const Target& target : SupportedTargets()) {
    EXPECT_NE(status.message().find(target.name), std::string::npos) << status.message();
  }
  ExpectError(softmax(in_, out_, {.variant = "exact"}), kNotFound,
              "softmax: no variant 'exact'; it has contiguous, short_rows, columns");
  EXPECT_NE(Call("sofmax", {}).message().find("softmax"), std::string::npos);
}

TEST(CallTest, InterleavedViewsMayBeTwoOutputs) {
  Floats pairs = {1, 0, 0, 2};
  const Floats cosines = {0, 0};
  const Floats sines = {1, 1};
  const View even(pairs.data(), {2}, {2});
  const View odd(pairs.data() + 1, {2}, {2});
  const Status status = rope(even, odd, cosines, sines, even, odd);
  ASSERT_TRUE(status.ok()) << status.message();
  EXPECT_EQ(pairs, (Floats{0, 1, -2, 0}));
}

TEST(CallTest, InfersOmittedOutputs) {
  const Kernel* kernel = nullptr;
  ASSERT_TRUE(FindKernel("kernels.cast", kernel).ok());
  const Floats values(6);
  const View x(values.data(), {2, 3});
  const std::array<Argument, 1> arguments = {x.array()};
  Shape shape;
  ASSERT_TRUE(InferShape(*kernel, arguments, 1, shape).ok());
  EXPECT_EQ(std::vector(shape.sizes.begin(), shape.sizes.begin() + shape.rank),
            (std::vector<int64_t>{2, 3}));

  const Instance* instance = nullptr;
  EXPECT_EQ(FindInstance(*kernel, arguments, std::nullopt, instance).code(), kInvalidType);
  ASSERT_TRUE(FindInstance(*kernel, arguments, DType::kBF16, instance).ok());
  EXPECT_EQ(instance->dtypes[1], DType::kBF16);
}

TEST(CallTest, AnOmittedOutputLiesLikeItsInput) {
  using Sizes = std::vector<int64_t>;
  const Kernel* kernel = nullptr;
  ASSERT_TRUE(FindKernel("kernels.cast", kernel).ok());
  Floats values(1000);
  const auto strides_like = [&](Sizes sizes, Sizes strides) {
    for (int64_t& stride : strides) stride *= sizeof(float);
    const std::array<Argument, 1> arguments = {Array{&values[500], DType::kF32, false,
                                                     static_cast<int>(sizes.size()), sizes.data(),
                                                     strides.data()}};
    Shape shape;
    EXPECT_TRUE(InferShape(*kernel, arguments, 1, shape).ok());
    return Sizes(shape.strides.begin(), shape.strides.begin() + shape.rank);
  };
  EXPECT_EQ(strides_like({2, 3, 4}, {100, -20, 2}), (Sizes{12, 4, 1}));
  EXPECT_EQ(strides_like({2, 3, 4}, {1, 2, 6}), (Sizes{1, 2, 6}));
  EXPECT_EQ(strides_like({2, 3, 4, 5}, {120, 1, 30, 6}), (Sizes{60, 1, 15, 3}));
  EXPECT_EQ(strides_like({2, 1, 4}, {4, 99, 1}), (Sizes{4, 4, 1}));
  EXPECT_EQ(strides_like({2, 1, 4}, {1, 0, 2}), (Sizes{1, 2, 2}));
  EXPECT_EQ(strides_like({2, 3, 4}, {0, 1, 3}), (Sizes{12, 4, 1}));
  EXPECT_EQ(strides_like({2, 0, 4}, {1, 2, 2}), (Sizes{4, 4, 1}));
}

TEST(CallTest, PackedWeightsServeEitherLayoutAndAnyTarget) {
  Floats weights = {1, 2, 3, 4, 5, 6};
  Packed<float> packed;
  ASSERT_TRUE(Pack(View(weights.data(), {2, 3}), packed).ok());
  weights.assign(6, 0);  // The copy is its own.
  const Floats x = {1, 10, 100};
  for (const Target& target : SupportedTargets()) {
    Floats y(3);
    ASSERT_TRUE(matmul(View(x.data(), {1, 2}), packed, View(y.data(), {1, 3}), {target.name}).ok());
    EXPECT_EQ(y, (Floats{41, 52, 63}));
    y.resize(2);
    ASSERT_TRUE(linear(x, packed, Floats{0.5, 0}, y, {target.name}).ok());
    EXPECT_EQ(y, (Floats{321.5, 654}));
  }
}

TEST(CallTest, MatmulLaysOutPackedWeightsOnce) {
  // So small a product asks for no threads, but laying out its weights does.
  struct Asked : Executor {
    int Concurrency() const override { return ++times, 1; }
    void Run(int /*count*/, FunctionRef<void(int)> /*task*/) override {}
    mutable int times = 0;
  } executor;
  const Floats weights = {1, 2, 3, 4, 5, 6};
  Packed<float> packed;
  ASSERT_TRUE(Pack(View(weights.data(), {2, 3}), packed).ok());
  Floats y(3);
  for (int call = 0; call < 2; ++call) {
    ASSERT_TRUE(matmul(View(weights.data(), {1, 2}), packed, View(y.data(), {1, 3}),
                       {.executor = &executor})
                    .ok());
    EXPECT_EQ(executor.times, 1);
  }
}

TEST(CallTest, RefusesAnIntegerProductThatCouldOverflow) {
  const uint8_t a = 255;
  const int8_t b = -128;
  int32_t c = 0;
  const auto multiply = [&](int64_t k) {
    return matmul(View(&a, {1, k}, {0, 0}), View(&b, {k, 1}, {0, 0}), View(&c, {1, 1}));
  };
  ASSERT_TRUE(multiply(65793).ok());
  EXPECT_EQ(c, -2147483520);
  EXPECT_EQ(multiply(65794).code(), kInvalidValue);
}

// Past 4 MiB, exp(x) is no longer kept between passes, but computed again.
TEST(CallTest, SoftmaxOfARowTooLongToKeep) {
  constexpr int64_t kLength = (int64_t{1} << 20) + 8192 + 5;
  Floats x(kLength, 3.0F);
  x.back() = -INFINITY;
  ASSERT_TRUE(softmax(x, x).ok());
  EXPECT_EQ(std::ranges::count(x, 1.0F / (kLength - 1)), kLength - 1);
  EXPECT_EQ(x.back(), 0.0F);
}

// The column sums of this weight would need a temporary of 2^59 bytes.
TEST(CallTest, RunningOutOfMemoryIsAStatus) {
  constexpr int64_t kColumns = int64_t{1} << 56;
  struct {  // The output comes last, so that it overlaps nothing.
    float one = 1;
    int8_t weight = 1;
    uint8_t x = 1;
    uint8_t y = 7;
  } memory;
  auto& [one, weight, x, y] = memory;
  const View ones(&one, {kColumns}, {0});
  const Status status = quantized_linear(View(&x, {1}), View(&weight, {kColumns, 1}, {0, 0}), ones,
                                         ones, View(&y, {kColumns}), 1.0, 0, 1.0, 0);
  EXPECT_EQ(status.code(), kOutOfMemory) << status.message();
  EXPECT_EQ(y, 7);
}

}  // namespace
}  // namespace lanewise
