#pragma once

#include <string_view>

namespace lanewise {

class Executor;

// Choices for one call. What is left empty is chosen for you.
struct Options {
  std::string_view target = {};   // One of SupportedTargets().
  std::string_view variant = {};  // One of the kernel's variants.
  Executor* executor = nullptr;
};

}  // namespace lanewise
