// What the tests of kernels share.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/registry.h"
#include "runtime/target.h"
#include "runtime/view.h"

namespace lanewise::test {

inline bool IsEmulated() {
#ifdef LANEWISE_CROSS_BUILD
  return true;
#else
  return std::getenv("QEMU_CPU") != nullptr;
#endif
}

// How hard to look: see harness::CheckOptions::depth.
inline int Depth() {
  if (const char* depth = std::getenv("LANEWISE_TEST_DEPTH")) return std::stoi(depth);
  return IsEmulated() ? 0 : 1;
}

inline testing::AssertionResult IsOk(const Status& status) {
  return status.ok() ? testing::AssertionSuccess()
                     : testing::AssertionFailure() << status.message();
}

template <class T>
Argument ToArgument(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return value.array();
  }
}

// Calls a kernel on views and scalars.
template <class... Arguments>
Status CallWith(const Options& options, std::string_view name, const Arguments&... arguments) {
  return Call(name, std::array{ToArgument(arguments)...}, options);
}

// A fixture whose tests run once for each target.
class OnEachTarget : public testing::TestWithParam<std::string_view> {
 protected:
  template <class... Arguments>
  void Run(std::string_view name, const Arguments&... arguments) const {
    EXPECT_TRUE(IsOk(CallWith({.target = GetParam()}, name, arguments...)));
  }
};

inline std::vector<std::string_view> TargetNames() {
  std::vector<std::string_view> names;
  for (const Target& target : SupportedTargets()) names.push_back(target.name);
  return names;
}

}  // namespace lanewise::test

#define LANEWISE_TEST_ON_EACH_TARGET(Suite)                                             \
  using Suite = ::lanewise::test::OnEachTarget;                                         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::lanewise::test::TargetNames()), \
                           [](const auto& each) { return std::string(each.param); })
