#include "runtime/call.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>
#include <variant>

#include "runtime/driver/binding.h"
#include "runtime/driver/context.h"
#include "runtime/driver/dense_table.h"
#include "runtime/driver/lookup.h"
#include "runtime/driver/memo.h"
#include "runtime/driver/messages.h"
#include "runtime/driver/overlap.h"
#include "runtime/driver/run.h"
#include "runtime/driver/variant.h"
#include "runtime/executor.h"
#include "runtime/program.h"
#include "runtime/target.h"

namespace lanewise {
namespace {

using enum StatusCode;

Status FindCode(const Kernel& kernel, const Program& program, const Target& target,
                const StepCode*& steps) {
  const auto code = std::ranges::find(program.code, target.bit, &Code::target);
  if (code == program.code.end()) {
    return Error(kNotFound, kernel.name, ": was not compiled for target ", target.name);
  }
  steps = code->steps;
  return {};
}

bool WritesAnything(const Kernel& kernel, const Binding& binding) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (kernel.parameters[i].is_written() && !binding.footprint(i).empty()) return true;
  }
  return false;
}

const Array* FindModel(const Kernel& kernel, std::span<const Argument> arguments,
                       std::span<const Axis> axes) {
  for (size_t i = 0; i < std::min(arguments.size(), kernel.parameters.size()); ++i) {
    const Array* array = std::get_if<Array>(&arguments[i]);
    if (array == nullptr || !std::ranges::equal(kernel.parameters[i].axes, axes)) continue;
    bool repeats = false;
    for (int d = 0; d < array->rank; ++d) repeats |= array->shape[d] > 1 && array->strides[d] == 0;
    if (!repeats) return array;
  }
  return nullptr;
}

// Sets the strides. A dimension of one element, whose stride says nothing, keeps its place.
void LayOutLike(const Array* model, Shape& shape) {
  std::array<int, kMaxRank> order;
  for (int i = 0; i < shape.rank; ++i) {
    order[i] = i;
    if (model == nullptr || shape.sizes[i] <= 1) continue;
    for (int at = i, before = i - 1; before >= 0; --before) {
      if (shape.sizes[before] <= 1) continue;
      if (std::abs(model->strides[order[before]]) >= std::abs(model->strides[i])) break;
      std::swap(order[before], order[std::exchange(at, before)]);
    }
  }
  int64_t stride = 1;
  for (int i = shape.rank - 1; i >= 0; --i) {
    shape.strides[order[i]] = stride;
    stride *= std::max<int64_t>(shape.sizes[order[i]], 1);
  }
}

[[gnu::noinline]] Status CheckAndRun(const Kernel& kernel, const Instance& instance,
                                     std::span<const Argument> arguments, const Options& options) {
  const Target* target = nullptr;
  const StepCode* code = nullptr;
  Variant variant;
  LANEWISE_RETURN_IF_ERROR(FindTarget(options.target, target));
  LANEWISE_RETURN_IF_ERROR(FindCode(kernel, *instance.program, *target, code));
  LANEWISE_RETURN_IF_ERROR(FindVariant(kernel, options.variant, variant));
  LANEWISE_RETURN_IF_ERROR(CheckThreadsVariable());

  Binding binding;
  std::array<Uniform, kMaxParameters> scalars;
  std::array<Uniform, kMaxUniforms> uniforms;
  LANEWISE_RETURN_IF_ERROR(binding.Bind(kernel, arguments));
  LANEWISE_RETURN_IF_ERROR(BindScalars(kernel, instance, arguments, scalars.data()));
  const auto [program, failed] =
      PrepareBest(*instance.program, scalars.data(), binding.axis_sizes(), uniforms.data());
  if (!failed.empty()) return Error(kInvalidValue, kernel.name, ": assertion failed: ", failed);
  LANEWISE_RETURN_IF_ERROR(CheckOverlap(kernel, binding));
  for (const Lookup& lookup : kernel.lookups) {
    LANEWISE_RETURN_IF_ERROR(CheckPositions(kernel, binding, *target, lookup));
  }

  if (!WritesAnything(kernel, binding)) return {};
  DenseTable table;
  const bool has_copy = !kernel.lookups.empty() && table.Replace(kernel, *target, binding);
  const Context context = {kernel,  binding, uniforms.data(), code,
                           *target, variant, options.executor};
  LANEWISE_RETURN_IF_ERROR(RunProgram(context, *program, binding));
  if (!has_copy) Remember(context, instance, *program, arguments, options);
  return {};
}

}  // namespace

Status Call(const Kernel& kernel, std::span<const Argument> arguments, const Options& options) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (kernel.parameters[i].role == Role::kOut &&
        (i >= arguments.size() || std::holds_alternative<Omitted>(arguments[i]))) {
      return ArgumentError(kInvalidType, kernel, i, "is missing");
    }
  }
  const Instance* instance = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindInstance(kernel, arguments, std::nullopt, instance));
  return Call(kernel, *instance, arguments, options);
}

Status Call(const Kernel& kernel, const Instance& instance, std::span<const Argument> arguments,
            const Options& options) {
  if (RunRemembered(instance, arguments, options)) return {};
  return CheckAndRun(kernel, instance, arguments, options);
}

Status InferShape(const Kernel& kernel, std::span<const Argument> arguments, size_t parameter,
                  Shape& shape) {
  Binding binding;
  LANEWISE_RETURN_IF_ERROR(binding.Bind(kernel, arguments));
  const std::span<const Axis> axes = kernel.parameters[parameter].axes;
  for (const Axis axis : axes) {
    if (binding.IsKnown(axis)) continue;
    return ArgumentError(kInvalidType, kernel, parameter,
                         "must be passed: no other argument has axis '", kernel.axes[axis], "'");
  }
  shape.rank = 0;
  int64_t count = 1;
  bool fits = true;
  binding.ForEachDimension(axes, [&](int dimension, int position) {
    fits =
        fits && position < kMaxRank && Scale(count, std::max<int64_t>(binding.size(dimension), 1));
    if (fits) shape.sizes[shape.rank++] = binding.size(dimension);
  });
  if (!fits) {
    return ArgumentError(kInvalidValue, kernel, parameter, "would have too many axes or elements");
  }
  const bool has_order = shape.rank > 1 && !binding.IsEmpty(axes);
  LayOutLike(has_order ? FindModel(kernel, arguments, axes) : nullptr, shape);
  return {};
}

}  // namespace lanewise
