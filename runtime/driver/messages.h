// Pieces of error messages.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/kernel.h"
#include "runtime/status.h"

namespace lanewise {

// Joins `describe(item)` for each of `items`.
template <class Range, class Describe>
std::string Join(const Range& items, const Describe& describe, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(describe(item));
    before = separator;
  }
  return text;
}

inline std::string ShapeText(const Array& array) {
  const std::span shape(array.shape, array.rank);
  return "[" + Join(shape, [](int64_t size) { return std::to_string(size); }) + "]";
}

// "kernel: argument 'name' ", then `parts`.
template <class... Parts>
[[gnu::cold, gnu::noinline]] Status ArgumentError(StatusCode code, const Kernel& kernel,
                                                  size_t parameter, const Parts&... parts) {
  return Error(code, kernel.name, ": argument '", kernel.parameters[parameter].name, "' ",
               parts...);
}

inline Status TooLarge(const Kernel& kernel) {
  return Error(StatusCode::kInvalidValue, kernel.name,
               ": too large: the product of the sizes of its axes overflows");
}

}  // namespace lanewise
