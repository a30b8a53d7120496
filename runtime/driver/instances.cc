// Chooses a kernel's instance from the element types of a call.
#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "runtime/call.h"
#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

using enum StatusCode;

const Array* ArrayAt(std::span<const Argument> arguments, size_t i) {
  return i < arguments.size() ? std::get_if<Array>(&arguments[i]) : nullptr;
}

// Whether `instance` has the types of the arrays among `arguments`.
bool Matches(const Instance& instance, std::span<const Argument> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Array* array = std::get_if<Array>(&arguments[i]);
    if (array != nullptr && array->dtype != instance.dtypes[i]) return false;
  }
  return true;
}

// The types that parameter `number` has in the instances that match `arguments`.
std::vector<DType> Choices(const Kernel& kernel, std::span<const Argument> arguments,
                           size_t number) {
  std::vector<DType> choices;
  for (const Instance& instance : kernel.instances) {
    if (Matches(instance, arguments) && std::ranges::count(choices, instance.dtypes[number]) == 0) {
      choices.push_back(instance.dtypes[number]);
    }
  }
  return choices;
}

std::string ChoicesText(const std::vector<DType>& choices) { return Join(choices, Name, " or "); }

// Blames the first array whose type no instance has together with the types before it.
Status TypeMismatch(const Kernel& kernel, std::span<const Argument> arguments) {
  size_t number = 0;
  while (!Choices(kernel, arguments.first(number + 1), number).empty()) ++number;
  const std::vector<DType> choices = Choices(kernel, arguments.first(number), number);
  std::string context;
  if (choices.size() < Choices(kernel, {}, number).size()) {
    for (size_t i = 0; i < number; ++i) {
      if (const Array* array = ArrayAt(arguments, i)) {
        context.append(context.empty() ? " when '" : " and '").append(kernel.parameters[i].name);
        context.append("' is ").append(Name(array->dtype));
      }
    }
  }
  return ArgumentError(kInvalidType, kernel, number, "has type ",
                       Name(ArrayAt(arguments, number)->dtype), "; expected ", ChoicesText(choices),
                       context);
}

// Picks among several matching instances, or confirms the only one, by the omitted outputs' type.
Status ChooseByOutput(const Kernel& kernel, std::span<const Argument> arguments,
                      std::optional<DType> out_dtype, const Instance*& instance) {
  std::vector<size_t> omitted;
  std::vector<size_t> open;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (kernel.parameters[i].role != Role::kOut || ArrayAt(arguments, i) != nullptr) continue;
    omitted.push_back(i);
    if (Choices(kernel, arguments, i).size() > 1) open.push_back(i);
  }
  if (omitted.empty() && out_dtype) {
    return Error(kInvalidType, kernel.name, ": out_dtype was given, but no output is left out");
  }
  if (open.empty() && !out_dtype) return {};
  for (const Instance& candidate : kernel.instances) {
    const auto fits = [&](size_t i) { return candidate.dtypes[i] == out_dtype; };
    if (Matches(candidate, arguments) &&
        (open.empty() ? std::ranges::any_of(omitted, fits) : std::ranges::all_of(open, fits))) {
      instance = &candidate;
      return {};
    }
  }
  const size_t number = open.empty() ? omitted[0] : open[0];
  return ArgumentError(kInvalidType, kernel, number, "can have type ",
                       ChoicesText(Choices(kernel, arguments, number)),
                       out_dtype ? ", not " : ": pass it, or choose with out_dtype",
                       out_dtype ? Name(*out_dtype) : "");
}

}  // namespace

Status FindInstance(const Kernel& kernel, std::span<const Argument> arguments,
                    std::optional<DType> out_dtype, const Instance*& instance) {
  if (arguments.size() > kernel.parameters.size()) {
    return Error(kInvalidType, kernel.name, ": takes ", kernel.parameters.size(),
                 " arguments; got ", arguments.size());
  }
  bool complete = true;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    if (parameter.is_array() == (ArrayAt(arguments, i) != nullptr)) continue;
    if (!parameter.is_array()) {
      return ArgumentError(kInvalidType, kernel, i, "must be a scalar; got an array");
    }
    const bool omitted = i >= arguments.size() || std::holds_alternative<Omitted>(arguments[i]);
    if (!omitted) return ArgumentError(kInvalidType, kernel, i, "must be an array; got a scalar");
    if (parameter.role != Role::kOut) return ArgumentError(kInvalidType, kernel, i, "is missing");
    complete = false;
  }

  int matches = 0;
  for (const Instance& candidate : kernel.instances) {
    if (!Matches(candidate, arguments)) continue;
    if (matches++ == 0) instance = &candidate;
    if (complete) break;
  }
  if (matches == 0) return TypeMismatch(kernel, arguments);
  if (matches == 1 && !out_dtype) return {};
  return ChooseByOutput(kernel, arguments, out_dtype, instance);
}

}  // namespace lanewise
