// Shows that the harness can fail: each test wraps a sound kernel in one fault.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "harness/check.h"
#include "runtime/executor.h"
#include "tests/kernels/support.h"

namespace lanewise::test {
namespace {

using Arguments = std::span<const Argument>;
using testing::HasSubstr;

// What the harness says of the instance called `name`, when `caller` runs it.
std::string Verdict(std::string_view name, const harness::Caller& caller) {
  std::vector<harness::Subject> subjects;
  for (const Kernel* kernel : Kernels()) EXPECT_TRUE(IsOk(AddSubjects(*kernel, subjects)));
  const auto subject = std::ranges::find(subjects, name, &harness::Subject::Name);
  if (subject == subjects.end()) return "no such instance";
  harness::Coverage coverage;
  const harness::CheckOptions options = {
      .targets = SupportedTargets().last(1), .depth = 0, .caller = caller};
  return Check(*subject, options, coverage).message();
}

// The same, when `fault` runs after each call that succeeds.
template <class Fault>
std::string VerdictAfter(std::string_view name, const Fault& fault) {
  return Verdict(name, [&](const Kernel& kernel, Arguments arguments, const Options& options) {
    Status status = Call(kernel, arguments, options);
    if (status.ok()) fault(arguments, options);
    return status;
  });
}

// The address of each element, in C order.
std::vector<std::byte*> Addresses(const Argument& argument) {
  const auto& array = std::get<Array>(argument);
  std::vector<std::byte*> addresses = {static_cast<std::byte*>(array.data)};
  for (int dimension = 0; dimension < array.rank; ++dimension) {
    std::vector<std::byte*> more;
    for (std::byte* address : addresses) {
      for (int64_t i = 0; i < array.shape[dimension]; ++i) {
        more.push_back(address + i * array.strides[dimension]);
      }
    }
    addresses = more;
  }
  return addresses;
}

float Read(const std::byte* address) {
  float value = 0;
  std::memcpy(&value, address, sizeof(value));
  return value;
}

// Replaces each f32 element `x` by `change(x)`.
template <class Change>
void Update(const Argument& argument, const Change& change) {
  for (std::byte* address : Addresses(argument)) {
    const float value = change(Read(address));
    std::memcpy(address, &value, sizeof(value));
  }
}

// Moves a value that is well within range by a few units in its last place.
float Nudged(float value, int ulps) {
  if (!(std::abs(value) > 1e-3F && std::abs(value) < 1e30F)) return value;
  return std::bit_cast<float>(std::bit_cast<int32_t>(value) + ulps);
}

// Runs kernels on whole groups of 8 along the last dimension, once there are over 32 elements.
Status CallWithoutTail(const Kernel& kernel, Arguments arguments, const Options& options) {
  std::vector<Argument> shortened(arguments.begin(), arguments.end());
  std::vector<std::vector<int64_t>> shapes;
  for (Argument& argument : shortened) {
    auto* array = std::get_if<Array>(&argument);
    if (array == nullptr || array->rank == 0) continue;
    auto& shape = shapes.emplace_back(array->shape, array->shape + array->rank);
    if (shape.back() > 32) shape.back() -= shape.back() % 8;
    array->shape = shape.data();
  }
  return Call(kernel, shortened, options);
}

TEST(PlantedFault, NoneIsFoundWhereThereIsNone) {
  EXPECT_EQ(VerdictAfter("row_sum/T=f32,R=f32", [](Arguments, const Options&) {}), "");
}

TEST(PlantedFault, DroppedTail) {
  for (const char* name : {"silu/T=f16", "accumulate/D=bf16", "sum/T=f32,R=f32"}) {
    EXPECT_THAT(Verdict(name, CallWithoutTail), HasSubstr("but must be")) << name;
  }
}

TEST(PlantedFault, WrongIdentity) {
  const auto fault = [](Arguments arguments, const Options&) {
    Update(arguments[1], [](float y) { return y < 0 ? 0 : y; });
  };
  EXPECT_THAT(VerdictAfter("max/T=f32", fault), HasSubstr("is 0 but must be -"));
}

TEST(PlantedFault, TruncatingStore) {
  const auto fault = [](Arguments arguments, const Options&) {
    const std::vector<std::byte*> x = Addresses(arguments[0]);
    const std::vector<std::byte*> y = Addresses(arguments[1]);
    for (size_t i = 0; i < x.size(); ++i) {
      if (!std::isnan(Read(x[i]))) std::memcpy(y[i], x[i] + 2, 2);
    }
  };
  EXPECT_THAT(VerdictAfter("cast/S=f32,D=bf16", fault), HasSubstr("but must be"));
}

TEST(PlantedFault, OneUlpInAnAddition) {
  const auto fault = [](Arguments arguments, const Options&) {
    Update(arguments[0], [](float y) { return Nudged(y, 1); });
  };
  EXPECT_THAT(VerdictAfter("accumulate/D=f32", fault), HasSubstr("but must be"));
}

TEST(PlantedFault, InaccurateFunction) {
  const auto fault = [](Arguments arguments, const Options&) {
    Update(arguments[1], [](float y) { return Nudged(y, 8); });
  };
  EXPECT_THAT(VerdictAfter("gelu/T=f32", fault), HasSubstr("but must be"));
}

TEST(PlantedFault, HiddenNan) {
  const auto fault = [](Arguments arguments, const Options&) {
    Update(arguments[1], [](float y) { return std::isnan(y) ? 0 : y; });
  };
  EXPECT_THAT(VerdictAfter("softmax/T=f32", fault), HasSubstr("is 0 but must be nan"));
}

TEST(PlantedFault, WritePastTheEnd) {
  const auto fault = [](Arguments arguments, const Options&) {
    const std::vector<std::byte*> y = Addresses(arguments[1]);
    if (y.empty()) return;
    std::byte* past = std::ranges::max(y) + sizeof(float);
    if (reinterpret_cast<uintptr_t>(past) % 4096 != 0) *past = {};  // Spares the protected page.
  };
  EXPECT_THAT(VerdictAfter("silu/T=f32", fault), HasSubstr("stray write"));
}

TEST(PlantedFault, WriteBetweenElements) {
  const auto fault = [](Arguments arguments, const Options&) {
    const auto& y = std::get<Array>(arguments[1]);
    if (y.rank == 1 && y.shape[0] > 1 && y.strides[0] == 8) static_cast<std::byte*>(y.data)[4] = {};
  };
  EXPECT_THAT(VerdictAfter("silu/T=f32", fault), HasSubstr("stray write at byte 4 of "));
}

TEST(PlantedFault, BitsDependOnThreads) {
  const auto fault = [](Arguments arguments, const Options& options) {
    if (options.executor->Concurrency() == 1) return;
    Update(arguments[1], [](float total) { return Nudged(total, 1); });
  };
  EXPECT_THAT(VerdictAfter("sum/T=f32,R=f32", fault), HasSubstr("on one thread"));
}

TEST(PlantedFault, BitsDependOnAlignment) {
  const auto fault = [](Arguments arguments, const Options&) {
    const auto& x = std::get<Array>(arguments[0]);
    if (x.rank == 0 || x.shape[0] < 16 || reinterpret_cast<uintptr_t>(x.data) % 4 == 0) return;
    Update(arguments[1], [](float total) { return Nudged(total, 1); });
  };
  EXPECT_THAT(VerdictAfter("sum/T=f32,R=f32", fault), HasSubstr("in aligned, contiguous arrays"));
}

TEST(PlantedFault, BitsDependOnTheBatch) {
  const auto fault = [](Arguments arguments, const Options&) {
    const auto& x = std::get<Array>(arguments[0]);
    if (x.rank != 2 || x.shape[0] != 1 || x.shape[1] < 16) return;
    Update(arguments[1], [](float total) { return Nudged(total, 1); });
  };
  EXPECT_THAT(VerdictAfter("row_sum/T=f32,R=f32", fault), HasSubstr("as row"));
}

TEST(PlantedFault, EmptyMaxAccepted) {
  const auto caller = [](const Kernel& kernel, Arguments arguments, const Options& options) {
    std::ignore = Call(kernel, arguments, options);
    return Status();
  };
  EXPECT_THAT(Verdict("max/T=f32", caller), HasSubstr("was not refused"));
}

TEST(PlantedFaultDeathTest, ReadOutsideAnArray) {
#ifdef __x86_64__  // Under QEMU, harness/placement.cc leaves room for the emulator's own stray
                   // reads.
  const int room = std::getenv("QEMU_CPU") != nullptr ? 64 : 0;
#else
  const int room = 0;
#endif
  for (const bool past_end : {true, false}) {
    const auto fault = [&](Arguments arguments, const Options&) {
      const std::vector<std::byte*> x = Addresses(arguments[0]);
      if (x.empty()) return;
      const volatile std::byte* outside =
          past_end ? std::ranges::max(x) + 4 + room : std::ranges::min(x) - 1;
      [[maybe_unused]] const std::byte seen = *outside;
    };
    EXPECT_DEATH((harness::ReportCrashes(), VerdictAfter("silu/T=f32", fault)),
                 "silu/T=f32.*touched memory outside its arrays");
  }
}

}  // namespace
}  // namespace lanewise::test
