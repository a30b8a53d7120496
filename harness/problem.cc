#include "harness/problem.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <sstream>
#include <tuple>
#include <utility>

namespace lanewise::harness {

std::string Subject::Name() const {
  return std::string(kernel->name) + (instance->name.empty() ? "" : "/") +
         std::string(instance->name);
}

std::vector<Axis> Subject::Axes() const {
  std::vector<Axis> axes;
  for (const Parameter& parameter : kernel->parameters) {
    for (const Axis axis : parameter.axes) {
      if (std::ranges::find(axes, axis) == axes.end()) axes.push_back(axis);
    }
  }
  return axes;
}

size_t Subject::MainArray() const {
  const auto weight = [](const Parameter& p) {
    return std::tuple(p.is_array(), p.axes.size(), p.has_leading());
  };
  return std::ranges::max_element(kernel->parameters, {}, weight) - kernel->parameters.begin();
}

Status AddSubjects(const Kernel& kernel, std::vector<Subject>& subjects) {
  for (const Instance& instance : kernel.instances) {
    const Reference* reference = ReferenceList::Find(kernel.library, kernel.name, instance.name);
    if (reference == nullptr) {
      return Error(StatusCode::kNotFound, kernel.name, " has no reference: link ", kernel.library,
                   "_reference");
    }
    subjects.push_back({&kernel, &instance, reference});
  }
  return {};
}

void Geometry::Set(Axis axis, int64_t size) {
  if (axis == kLeading) leading_ = {size};
  sizes_[axis] = size;
}

void Geometry::SetLeading(std::vector<int64_t> dimensions) {
  leading_ = std::move(dimensions);
  sizes_[kLeading] = std::reduce(leading_.begin(), leading_.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> Geometry::ShapeOf(const Parameter& parameter) const {
  std::vector<int64_t> shape;
  for (const Axis axis : parameter.axes) {
    if (axis == kLeading) {
      shape = leading_;
    } else {
      shape.push_back(sizes_[axis]);
    }
  }
  return shape;
}

int64_t Geometry::ElementsOf(const Parameter& parameter) const {
  int64_t elements = 1;
  for (const Axis axis : parameter.axes) elements *= sizes_[axis];
  return elements;
}

Argument Problem::Scalar(size_t number) const {
  const void* value = inputs[number].data();
  if (dtype(number) == DType::kF64) return *static_cast<const double*>(value);
  if (dtype(number) == DType::kI64) return *static_cast<const int64_t*>(value);
  return *static_cast<const bool*>(value);
}

bool Problem::IsRefused() const {
  const auto lacks_elements = [&](Axis axis) {
    return (subject.reference->nonempty_axes >> axis & 1) != 0 && geometry[axis] == 0;
  };
  const auto is_wanted = [&](const Parameter& p) {
    return p.is_written() && geometry.ElementsOf(p) > 0;
  };
  return std::ranges::any_of(subject.Axes(), lacks_elements) &&
         std::ranges::any_of(subject.kernel->parameters, is_wanted);
}

bool Problem::AssertsHold() const { return subject.reference->asserts_hold(FrameOf(*this).get()); }

std::string Problem::Describe() const {
  std::ostringstream text;
  for (size_t number = 0; number < inputs.size(); ++number) {
    text << (number == 0 ? "" : ", ") << parameter(number).name;
    if (parameter(number).is_array()) {
      text << '[';
      const char* separator = "";
      for (const int64_t size : geometry.ShapeOf(parameter(number))) {
        text << std::exchange(separator, ", ") << size;
      }
      text << ']';
    } else {
      const auto print = [&]<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) text << '=' << value;
      };
      std::visit(print, Scalar(number));
    }
  }
  return text.str();
}

FrameOf::FrameOf(const Problem& problem) : sizes_(problem.geometry.data()) {
  std::ranges::transform(problem.inputs, inputs_.begin(), [](const Bytes& b) { return b.data(); });
}

FrameOf::FrameOf(const Problem& problem, std::vector<Bytes>& outputs) : FrameOf(problem) {
  std::ranges::transform(outputs, outputs_.begin(), [](Bytes& b) { return b.data(); });
}

Problem Resized(const Problem& problem, Axis axis, int64_t size, int64_t first) {
  Problem result = problem;
  result.geometry.Set(axis, size);
  std::ranges::fill(result.constant_dimensions, -1);
  const int64_t old_size = problem.geometry[axis];
  for (size_t number = 0; number < problem.inputs.size(); ++number) {
    const std::span<const Axis> axes = problem.parameter(number).axes;
    const auto place = std::ranges::find(axes, axis);
    const Bytes& from = problem.inputs[number];
    if (place == axes.end() || from.empty()) continue;

    int64_t stride = SizeOf(problem.dtype(number));
    for (auto inner = place + 1; inner != axes.end(); ++inner) stride *= problem.geometry[*inner];
    Bytes& to = result.inputs[number];
    to.clear();
    to.reserve(from.size() / old_size * size);
    for (auto block = from.begin(); block != from.end(); block += old_size * stride) {
      for (int64_t done = 0; done < size;) {
        const int64_t start = (first + done) % old_size;
        const int64_t count = std::min(size - done, old_size - start);
        to.insert(to.end(), block + start * stride, block + (start + count) * stride);
        done += count;
      }
    }
  }
  return result;
}

}  // namespace lanewise::harness
