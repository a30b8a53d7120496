#include "runtime/driver/binding.h"

#include <algorithm>
#include <string>
#include <variant>

#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

using enum StatusCode;

// Checks what can be said of one array without reading its shape.
[[gnu::always_inline]] inline Status CheckForm(const Kernel& kernel, size_t number,
                                               const Array& array) {
  const Parameter& parameter = kernel.parameters[number];
  const auto refuse = [&kernel, number](const auto&... parts) {
    return ArgumentError(kInvalidValue, kernel, number, parts...);
  };
  if (array.rank < 0) return refuse("needs one stride for each axis");
  if (array.rank > kMaxRank) return refuse("has ", array.rank, " axes; the limit is ", kMaxRank);
  if (array.rank > 0 && (array.shape == nullptr || array.strides == nullptr)) {
    return refuse("has a null shape or null strides");
  }
  const int named = static_cast<int>(parameter.axes.size()) - (parameter.has_leading() ? 1 : 0);
  if (parameter.has_leading() ? array.rank < named : array.rank != named) {
    return refuse("has shape ", ShapeText(array), "; expected axes [",
                  Join(parameter.axes, [&](Axis axis) { return kernel.axes[axis]; }), "]");
  }
  if (parameter.is_written() && !array.writable) return refuse("is an output, but is read-only");
  return {};
}

[[gnu::cold]] Status InvalidSizes(const Kernel& kernel, size_t number, const Array& array) {
  if (std::any_of(array.shape, array.shape + array.rank, [](int64_t size) { return size < 0; })) {
    return ArgumentError(kInvalidValue, kernel, number, "has a negative size: ", ShapeText(array));
  }
  return ArgumentError(kInvalidValue, kernel, number, "is too large: its sizes ", ShapeText(array),
                       " or strides overflow");
}

[[gnu::cold]] Status SizeMismatch(const Kernel& kernel, std::span<const Argument> arguments,
                                  size_t number, Axis axis) {
  size_t first = 0;
  while (!std::holds_alternative<Array>(arguments[first]) ||
         std::ranges::count(kernel.parameters[first].axes, axis) == 0) {
    ++first;
  }
  return ArgumentError(kInvalidValue, kernel, number, "has shape ",
                       ShapeText(std::get<Array>(arguments[number])), ", but '",
                       kernel.parameters[first].name, "' has shape ",
                       ShapeText(std::get<Array>(arguments[first])), ": they must agree on ",
                       axis == kLeading ? "the axes '" : "axis '", kernel.axes[axis], "'",
                       axis == kLeading ? " (to broadcast, pass a view with zero strides)" : "");
}

std::string_view KindOf(const Argument& argument) {
  constexpr std::array<std::string_view, std::variant_size_v<Argument>> kKinds = {
      "nothing", "an array", "a float", "an int", "a bool"};
  return kKinds[argument.index()];
}

}  // namespace

inline bool Binding::Agrees(const Parameter& parameter, const Array& array, Axis& culprit) {
  const int leading_rank = array.rank - static_cast<int>(parameter.axes.size()) + 1;
  const int64_t* shape = array.shape;
  for (const Axis axis : parameter.axes) {
    culprit = axis;
    const int rank = axis == kLeading ? leading_rank : 1;
    int64_t* sizes = &sizes_[axis == kLeading ? 0 : DimensionOf(axis)];
    if (IsKnown(axis)) {
      if (axis == kLeading && rank != leading_rank_) return false;
      for (int i = 0; i < rank; ++i) {
        if (sizes[i] != shape[i]) return false;
      }
    } else {
      known_ |= 1U << axis;
      if (axis == kLeading) leading_rank_ = rank;
      axis_sizes_[axis] = 1;
      for (int i = 0; i < rank; ++i) axis_sizes_[axis] *= sizes[i] = shape[i];
    }
    shape += rank;
  }
  return true;
}

Status Binding::Bind(const Kernel& kernel, std::span<const Argument> arguments) {
  axis_sizes_[kLeading] = 1;
  for (size_t i = 0; i < std::min(arguments.size(), kernel.parameters.size()); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const Array* array = std::get_if<Array>(&arguments[i]);
    if (array == nullptr || !parameter.is_array()) continue;
    LANEWISE_RETURN_IF_ERROR(CheckForm(kernel, i, *array));
    Attach(i, *array, parameter.axes);
    arrays_end_ = i + 1;
    if (!footprint(i).is_valid) return InvalidSizes(kernel, i, *array);
    if (array->data == nullptr && !footprint(i).empty()) {
      return ArgumentError(kInvalidValue, kernel, i, "has null data");
    }
    if (Axis culprit = 0; !Agrees(parameter, *array, culprit)) {
      return SizeMismatch(kernel, arguments, i, culprit);
    }
  }
  return {};
}

Status BindScalars(const Kernel& kernel, const Instance& instance,
                   std::span<const Argument> arguments, Uniform* scalars) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    if (parameter.is_array()) continue;
    const bool given = i < arguments.size() && !std::holds_alternative<Omitted>(arguments[i]);
    const Argument& value = given ? arguments[i] : parameter.fallback;
    const auto* real = std::get_if<double>(&value);
    const auto* integer = std::get_if<int64_t>(&value);
    const auto* flag = std::get_if<bool>(&value);
    const DType wanted = instance.dtypes[i];
    if (wanted == DType::kF64 && (real != nullptr || integer != nullptr)) {
      scalars[i] = Uniform(real != nullptr ? *real : static_cast<double>(*integer));
    } else if (wanted == DType::kI64 && integer != nullptr) {
      scalars[i] = Uniform(*integer);
    } else if (wanted == DType::kBool && flag != nullptr) {
      scalars[i] = Uniform(*flag);
    } else {
      const char* kind =
          wanted == DType::kF64 ? "a float" : (wanted == DType::kI64 ? "an int" : "a bool");
      return ArgumentError(kInvalidType, kernel, i, "must be ", kind, "; got ", KindOf(value));
    }
  }
  return {};
}

}  // namespace lanewise
