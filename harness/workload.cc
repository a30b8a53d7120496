#include "harness/workload.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "harness/compare.h"
#include "harness/random.h"
#include "harness/sample.h"
#include "runtime/call.h"
#include "runtime/dtype.h"
#include "runtime/scalar.h"

namespace lanewise::harness {
namespace {

constexpr int64_t kMinorAxis = 8;              // The size of axes that are neither first nor last.
constexpr int64_t kSampledElements = 1 << 14;  // Larger arrays repeat these.
constexpr int64_t kBatchBytes = int64_t{4} << 20;  // Enough to hide the clock's cost.
constexpr int64_t kLongestBatch = 64;

int64_t Footprint(const Subject& subject, const Geometry& geometry, int inout_weight) {
  int64_t bytes = 0;
  for (size_t number = 0; number < subject.kernel->parameters.size(); ++number) {
    const Parameter& parameter = subject.kernel->parameters[number];
    if (!parameter.is_array()) continue;
    bytes += geometry.ElementsOf(parameter) * SizeOf(subject.instance->dtypes[number]) *
             (parameter.role == Role::kInOut ? inout_weight : 1);
  }
  return bytes;
}

// The main array has about `elements` elements, in rows of `row` where it has several axes.
Geometry ShapeFor(const Subject& subject, int64_t elements, const Arrangement& arrangement) {
  const Parameter& main = subject.kernel->parameters[subject.MainArray()];
  Geometry geometry;
  if (main.axes.empty()) return geometry;
  const bool is_matmul = subject.kernel->plan == "matmul";
  const auto side = static_cast<int64_t>(std::sqrt(elements));
  for (const Axis axis : subject.Axes()) {
    geometry.Set(axis, is_matmul ? (axis == kLeading ? 1 : (side + 15) / 16 * 16) : kMinorAxis);
  }
  if (is_matmul) return geometry;

  int64_t row = arrangement.row;
  for (size_t minor = 2; minor < main.axes.size(); ++minor) elements /= kMinorAxis;
  while (row > 3 && row * 4 > elements) row /= 2;
  const int64_t rows = std::max<int64_t>(elements / row, 1);
  if (main.axes.size() > 1) {
    geometry.Set(main.axes.back(), row);
    geometry.Set(main.axes.front(), rows);
  } else if (main.has_leading() && &arrangement != kArrangements.data()) {
    geometry.SetLeading({rows, row});
  } else {
    geometry.Set(main.axes.front(), elements);
  }
  return geometry;
}

Geometry ShapeFor(const Subject& subject, Workload::Size size, const Arrangement& arrangement) {
  if (size.elements > 0) return ShapeFor(subject, size.elements, arrangement);
  int64_t elements = 16;
  while (elements < size.bytes &&
         Footprint(subject, ShapeFor(subject, 2 * elements, arrangement), 1) <= size.bytes) {
    elements *= 2;
  }
  return ShapeFor(subject, elements, arrangement);
}

int64_t CountAbnormal(DType dtype, const Bytes& array) {
  return VisitType(dtype, [&]<class T>(T) {
    const std::span elements(reinterpret_cast<const T*>(array.data()), array.size() / sizeof(T));
    return std::ranges::count_if(elements, [](T element) {
      const auto value = Scalars::Widen(element);
      return value != 0 && !std::isnormal(value);
    });
  });
}

// How many times in a row, up to `most`, the kernel can run on its own results.
int StableCalls(Problem problem, int64_t most) {
  const auto in_place = [](const Parameter& p) { return p.role == Role::kInOut; };
  if (std::ranges::none_of(problem.subject.kernel->parameters, in_place)) {
    return static_cast<int>(most);
  }
  for (int calls = 1; calls < most; ++calls) {
    Outputs outputs = PlainOutputs(problem);
    for (size_t number = 0; number < outputs.size(); ++number) {
      if (!in_place(problem.parameter(number))) continue;
      // Stops well short, as an intermediate value may underflow before any result does.
      if (CountAbnormal(problem.dtype(number), outputs[number]) > 0) return std::max(calls / 4, 1);
      problem.inputs[number] = std::move(outputs[number]);
    }
  }
  return static_cast<int>(most);
}

}  // namespace

Status Workload::Prepare(const Subject& subject, Size size, const Arrangement& arrangement) {
  const Geometry geometry = ShapeFor(subject, size, arrangement);
  const size_t main = subject.MainArray();
  const std::span<const Axis> main_axes = subject.kernel->parameters[main].axes;
  Recipe recipe = {.geometry = geometry, .values = Values::kTypical};
  const int64_t wanted = geometry.ElementsOf(subject.kernel->parameters[main]);
  const Axis outer = main_axes.empty() ? kLeading : main_axes.front();
  const bool repeats = wanted > kSampledElements;
  if (repeats) {
    recipe.geometry.Set(outer, std::max<int64_t>(geometry[outer] * kSampledElements / wanted, 1));
  }
  if (!main_axes.empty()) recipe.focus = main_axes.back();
  Random random(0);
  LANEWISE_RETURN_IF_ERROR(Sample(subject, recipe, random, problem_));
  batch_ = StableCalls(
      problem_,
      std::clamp<int64_t>(kBatchBytes / (Footprint(subject, geometry, 2) + 1), 1, kLongestBatch));
  if (repeats) {
    problem_ = Resized(problem_, outer, geometry[outer]);
    if (outer == kLeading) problem_.geometry.SetLeading(geometry.leading());
    recipe.geometry = geometry;
    if (!problem_.AssertsHold())
      LANEWISE_RETURN_IF_ERROR(Sample(subject, recipe, random, problem_));
  }

  std::vector<Layout> layouts(problem_.inputs.size(), arrangement.others);
  layouts[main] = arrangement.main;
  LANEWISE_RETURN_IF_ERROR(placement_.Place(problem_, layouts, Side::kStaggered, false, random));
  initial_.assign(layouts.size(), {});
  pointers_.clear();
  for (size_t number = 0; number < layouts.size(); ++number) {
    const Parameter& parameter = problem_.parameter(number);
    const std::span<std::byte> extent = placement_.extent(number);
    if (parameter.is_array()) problem_.inputs[number] = Bytes();
    if (parameter.role == Role::kInOut) initial_[number].assign(extent.begin(), extent.end());
    pointers_.push_back(parameter.is_array() ? extent.data() : problem_.inputs[number].data());
  }

  bytes_ = Footprint(subject, problem_.geometry, 2);
  elements_ = problem_.geometry.ElementsOf(problem_.parameter(main));
  if (subject.kernel->plan == "matmul") {
    elements_ = 1;
    for (const Axis axis : subject.Axes()) elements_ *= problem_.geometry[axis];
  }
  return {};
}

Status Workload::RunKernel(const Options& options) const {
  return Call(*problem_.subject.kernel, placement_.arguments(), options);
}

void Workload::RunScalarLoop() const {
  problem_.subject.reference->plain({problem_.geometry.data(), pointers_.data(), pointers_.data()});
}

double Workload::TimeBatch(FunctionRef<void()> call) {
  for (size_t number = 0; number < initial_.size(); ++number) {
    std::ranges::copy(initial_[number], placement_.extent(number).begin());
  }
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < batch_; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace lanewise::harness
