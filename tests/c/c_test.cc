#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "runtime/c/lanewise.h"
#include "runtime/c/tensor.h"
#include "runtime/executor.h"
#include "runtime/target.h"

extern "C" LanewiseStatus NegatedSuccessorOfDouble(const DLTensor* x, const DLTensor* y);
extern "C" LanewiseStatus Halved(const DLTensor* x, const DLTensor* y);

namespace lanewise {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int64_t kHuge = int64_t{1} << 62;

DLTensor Tensor(void* data, std::vector<int64_t>& shape, DLDataType dtype = {kDLFloat, 32, 1}) {
  return {data, {kDLCPU, 0}, static_cast<int32_t>(shape.size()), dtype, shape.data(), nullptr, 0};
}

// A valid call of `affine`, for each test to alter.
struct Affine {
  LanewiseStatus Call() {
    return lanewise_call(name, arguments.data(), arguments.size(), &options, &error);
  }

  void Resize(int64_t size) {
    x.assign(size, 1);
    y.assign(size, 0);
    shape = {size};
    input = Tensor(x.data(), shape);
    output = Tensor(y.data(), shape);
  }

  const char* name = "affine";
  std::vector<float> x = {1, 2, 3, 4, 5, 6};
  std::vector<float> y = std::vector<float>(6);
  std::vector<int64_t> shape = {2, 3};
  std::array<int64_t, 2> strides = {};
  DLTensor input = Tensor(x.data(), shape);
  DLTensor output = Tensor(y.data(), shape);
  std::vector<LanewiseArgument> arguments = {LANEWISE_ARG_INPUT(&input),
                                             LANEWISE_ARG_OUTPUT(&output)};
  LanewiseOptions options = {};
  LanewiseError error = {"stale"};
};

TEST(CInterface, NullStridesAreContiguousAndScalarsDefault) {
  Affine call;
  ASSERT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
  EXPECT_THAT(call.y, ElementsAre(2, 4, 6, 8, 10, 12));
  EXPECT_STREQ(call.error.message, "");
}

TEST(CInterface, TakesEveryKindOfScalarFromC) {
  Affine call;
  ASSERT_EQ(NegatedSuccessorOfDouble(&call.input, &call.output), LANEWISE_OK);
  EXPECT_THAT(call.y, ElementsAre(-3, -5, -7, -9, -11, -13));
  ASSERT_EQ(Halved(&call.input, &call.output), LANEWISE_OK);
  EXPECT_THAT(call.y, ElementsAre(0.5, 1, 1.5, 2, 2.5, 3));
}

TEST(CInterface, StridesCountElementsAndTheOffsetCountsBytes) {
  Affine call;
  call.strides = {-1, -2};
  call.input.strides = call.strides.data();
  call.input.byte_offset = 5 * sizeof(float);
  call.input.device.device_type = kDLCUDAHost;
  ASSERT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
  EXPECT_THAT(call.y, ElementsAre(12, 8, 4, 10, 6, 2));
}

TEST(CInterface, IgnoresTheStrideOfAnAxisOfOne) {
  Affine call;
  call.shape = {1, 6};
  call.strides = {std::numeric_limits<int64_t>::max(), 1};
  call.input.strides = call.strides.data();
  ASSERT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
  EXPECT_EQ(call.y[5], 12);
}

TEST(CInterface, TakesSingleValuesAndEmptyTensors) {
  Affine call;
  call.input.ndim = call.output.ndim = 0;
  call.input.shape = call.output.shape = nullptr;
  ASSERT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
  EXPECT_THAT(call.y, ElementsAre(2, 0, 0, 0, 0, 0));

  call.shape = {0, 3};
  call.input = call.output = Tensor(nullptr, call.shape);
  EXPECT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
}

TEST(CInterface, RunsOnBfloat16AndBool) {
  std::array<uint16_t, 3> x = {0x3F80, 0xBF80, 0x7F00};
  std::array<bool, 3> y = {false, true, false};
  Affine call;
  call.name = "positive";
  call.shape = {3};
  call.input = Tensor(x.data(), call.shape, {kDLBfloat, 16, 1});
  call.output = Tensor(y.data(), call.shape, {kDLBool, 8, 1});
  ASSERT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
  EXPECT_THAT(y, ElementsAre(true, false, true));
}

TEST(CInterface, KnowsEveryElementType) {
  const std::array<std::pair<DLDataType, std::string_view>, kDTypeCount> types = {{
      {{kDLFloat, 64, 1}, "f64"},
      {{kDLFloat, 32, 1}, "f32"},
      {{kDLFloat, 16, 1}, "f16"},
      {{kDLBfloat, 16, 1}, "bf16"},
      {{kDLInt, 64, 1}, "i64"},
      {{kDLInt, 32, 1}, "i32"},
      {{kDLInt, 16, 1}, "i16"},
      {{kDLInt, 8, 1}, "i8"},
      {{kDLUInt, 16, 1}, "u16"},
      {{kDLUInt, 8, 1}, "u8"},
      {{kDLBool, 8, 1}, "bool"},
  }};
  std::vector<int64_t> shape = {2, 3};
  for (const auto& [type, name] : types) {
    std::array<int64_t, kMaxRank> strides = {};
    Array array = {};
    ASSERT_TRUE(ReadTensor(Tensor(nullptr, shape, type), false, strides, array).ok()) << name;
    EXPECT_EQ(Name(array.dtype), name);
    EXPECT_EQ(array.strides[0], 3 * type.bits / 8);
  }
}

TEST(CInterface, RefusesBadCallsAndWritesNothing) {
  const auto refuses = [](LanewiseStatus status, const char* message, void (*spoil)(Affine&)) {
    Affine call;
    spoil(call);
    EXPECT_EQ(call.Call(), status) << message;
    EXPECT_THAT(call.error.message, HasSubstr(message));
    EXPECT_THAT(call.y, Each(0)) << message;
  };
  constexpr LanewiseStatus kType = LANEWISE_INVALID_TYPE;
  refuses(kType, "'x' has 4 lanes", [](Affine& c) { c.input.dtype.lanes = 4; });
  refuses(kType, "code 1 with 32 bits", [](Affine& c) { c.input.dtype.code = kDLUInt; });
  refuses(kType, "code 6 with 1 bits", [](Affine& c) { c.input.dtype = {kDLBool, 1, 1}; });
  refuses(kType, "has type i32; expected f32", [](Affine& c) { c.input.dtype.code = kDLInt; });
  refuses(kType, "'y' is missing", [](Affine& c) { c.arguments.pop_back(); });
  refuses(kType, "takes 5 arguments; got 99", [](Affine& c) { c.arguments.resize(99); });
  refuses(kType, "unknown kind 9", [](Affine& c) { c.arguments[0].kind = 9; });
  refuses(kType, "'scale' must be a float",
          [](Affine& c) { c.arguments.push_back(LANEWISE_ARG_BOOL(true)); });

  constexpr LanewiseStatus kValue = LANEWISE_INVALID_VALUE;
  refuses(kValue, "name is null", [](Affine& c) { c.name = nullptr; });
  refuses(kValue, "'x' is a null tensor", [](Affine& c) { c.arguments[0].tensor = nullptr; });
  refuses(kValue, "read-only", [](Affine& c) { c.arguments[1].kind = LANEWISE_INPUT; });
  refuses(kValue, "device type 2", [](Affine& c) { c.output.device.device_type = kDLCUDA; });
  refuses(kValue, "has -1 axes", [](Affine& c) { c.input.ndim = -1; });
  refuses(kValue, "has 17 axes", [](Affine& c) { c.input.ndim = 17; });
  refuses(kValue, "null shape", [](Affine& c) { c.input.shape = nullptr; });
  refuses(kValue, "negative size", [](Affine& c) { c.shape[1] = -3; });
  refuses(kValue, "byte_offset", [](Affine& c) { c.input.byte_offset = -4; });
  refuses(kValue, "null data", [](Affine& c) {
    c.input.data = nullptr;
    c.input.byte_offset = 64;
  });
  // Each of these products wraps round to a harmless value.
  refuses(kValue, "overflow", [](Affine& c) { c.shape = {kHuge, 4}; });
  refuses(kValue, "overflow", [](Affine& c) { c.shape = {4, kHuge}; });
  refuses(kValue, "overflow", [](Affine& c) {
    c.strides = {kHuge, 1};
    c.input.strides = c.strides.data();
  });
  refuses(kValue, "overflow", [](Affine& c) {
    c.strides = {1, -kHuge / 2};
    c.input.strides = c.strides.data();
  });
  refuses(kValue, "an executor needs", [](Affine& c) {
    static constexpr LanewiseExecutor kEmpty = {};
    c.options.executor = &kEmpty;
  });

  refuses(LANEWISE_NOT_FOUND, "has affine, positive", [](Affine& c) { c.name = "afine"; });
  refuses(LANEWISE_NOT_FOUND, "'MMX'", [](Affine& c) { c.options.target = "MMX"; });
  refuses(LANEWISE_NOT_FOUND, "'fast'", [](Affine& c) { c.options.variant = "fast"; });
  EXPECT_EQ(lanewise_call("affine", nullptr, 2, nullptr, nullptr), kValue);
}

TEST(CInterface, CutsALongMessage) {
  const std::string name(5000, 'k');
  Affine call;
  call.name = name.c_str();
  EXPECT_EQ(call.Call(), LANEWISE_NOT_FOUND);
  EXPECT_EQ(std::string(call.error.message).size(), sizeof call.error.message - 1);
}

TEST(CInterface, ThreadsGetTheirOwnMessages) {
  std::vector<std::jthread> threads;
  for (const char* name : {"first", "second", "third"}) {
    threads.emplace_back([name] {
      Affine call;
      call.name = name;
      for (int i = 0; i < 200; ++i) {
        ASSERT_EQ(call.Call(), LANEWISE_NOT_FOUND);
        ASSERT_THAT(call.error.message, HasSubstr(name));
      }
    });
  }
}

// Calls `affine` on enough elements for threads, with an executor that calls `first` first.
LanewiseStatus CallOnHost(Affine& call, std::function<void()> first) {
  const auto run = [](void* context, int count, void (*task)(void*, int), void* job) {
    (*static_cast<std::function<void()>*>(context))();
    for (int i = count - 1; i >= 0; --i) task(job, i);
  };
  const LanewiseExecutor executor = {&first, 3, run};
  call.Resize(1 << 21);
  call.options.executor = &executor;
  const LanewiseStatus status = call.Call();
  call.options.executor = nullptr;
  return status;
}

TEST(CInterface, RunsOnTheHostsExecutor) {
  Affine call;
  int runs = 0;
  ASSERT_EQ(CallOnHost(call, [&] { ++runs; }), LANEWISE_OK) << call.error.message;
  EXPECT_GT(runs, 0);
  EXPECT_TRUE(call.y == std::vector<float>(call.y.size(), 2));
}

TEST(CInterface, StopsExceptions) {
  Affine call;
  EXPECT_EQ(CallOnHost(call, [] { throw std::bad_alloc(); }), LANEWISE_OUT_OF_MEMORY);
  EXPECT_EQ(CallOnHost(call, [] { throw 1; }), LANEWISE_INTERNAL);
  EXPECT_EQ(CallOnHost(call, [] { throw std::runtime_error("no threads"); }), LANEWISE_INTERNAL);
  EXPECT_STREQ(call.error.message, "no threads");
}

TEST(CInterface, ListsKernels) {
  size_t count = 0;
  ASSERT_EQ(lanewise_list_kernels(nullptr, 0, &count, nullptr), LANEWISE_OK);
  EXPECT_EQ(count, 2U);
  std::array<LanewiseKernel, 2> kernels = {};
  ASSERT_EQ(lanewise_list_kernels(kernels.data(), 1, &count, nullptr), LANEWISE_OK);
  EXPECT_STREQ(kernels[0].library, "probes");
  EXPECT_STREQ(kernels[0].name, "affine");
  EXPECT_STREQ(kernels[0].doc, "y = scale * x + shift, negated if `flip`.");
  EXPECT_EQ(kernels[1].name, nullptr);
  ASSERT_EQ(lanewise_list_kernels(kernels.data(), 2, &count, nullptr), LANEWISE_OK);
  EXPECT_STREQ(kernels[1].signature, "positive(x: bf16[n], y: Out[bool[n]])");
  EXPECT_STREQ(kernels[1].doc, "");
  EXPECT_EQ(lanewise_list_kernels(nullptr, 1, &count, nullptr), LANEWISE_INVALID_VALUE);
  EXPECT_EQ(lanewise_list_kernels(nullptr, 0, nullptr, nullptr), LANEWISE_INVALID_VALUE);
}

TEST(CInterface, ListsTargetsThatRun) {
  std::array<const char*, 64> targets = {};
  size_t count = 0;
  ASSERT_EQ(lanewise_list_targets(targets.data(), targets.size(), &count, nullptr), LANEWISE_OK);
  ASSERT_EQ(count, SupportedTargets().size());
  for (size_t i = 0; i < count; ++i) {
    EXPECT_EQ(targets[i], SupportedTargets()[i].name);
    Affine call;
    call.options.target = targets[i];
    ASSERT_EQ(call.Call(), LANEWISE_OK) << call.error.message;
    EXPECT_EQ(call.y[5], 12);
  }
}

TEST(CInterface, SetsThreads) {
  EXPECT_EQ(lanewise_set_threads(3, nullptr), LANEWISE_OK);
  EXPECT_EQ(lanewise_set_threads(-1, nullptr), LANEWISE_INVALID_VALUE);
  EXPECT_EQ(Threads(), 3);
}

}  // namespace
}  // namespace lanewise
