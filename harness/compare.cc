#include "harness/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>

#include "harness/bound.h"
#include "runtime/scalar.h"

namespace lanewise::harness {
namespace {

template <class T>
std::span<const T> As(const Bytes& bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// A bool is read as a byte, since a faulty kernel may leave anything in it.
template <class T>
auto ValueAt(const Bytes& elements, size_t offset) {
  return Scalars::Widen(
      As<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(elements)[offset]);
}

template <class V>
std::string Text(V value) {
  std::ostringstream text;
  text.precision(std::numeric_limits<V>::max_digits10);
  text << value;
  return text.str();
}

template <class V>
std::string Text(const Bound<V>& bound) {
  if (!bound.number) return "nan";
  const std::string number = Before(bound.lo, bound.hi)
                                 ? "from " + Text(bound.lo) + " to " + Text(bound.hi)
                                 : Text(bound.lo);
  return bound.nan ? number + " or nan" : number;
}

std::string ElementText(DType dtype, const Bytes& elements, size_t offset) {
  return VisitType(dtype, [&]<class T>(T) { return Text(ValueAt<T>(elements, offset)); });
}

// As in "y[2, 16] is 0.5".
std::string Observation(const Problem& problem, size_t number, const Bytes& elements,
                        size_t offset) {
  const std::vector<int64_t> shape = problem.geometry.ShapeOf(problem.parameter(number));
  std::string indices;
  size_t rest = offset;
  for (auto size = shape.rbegin(); size != shape.rend(); rest /= *size, ++size) {
    indices.insert(0, std::to_string(rest % *size) + (indices.empty() ? "" : ", "));
  }
  return std::string(problem.parameter(number).name) + "[" + indices + "] is " +
         ElementText(problem.dtype(number), elements, offset);
}

// The inputs at the same position as an output's element.
std::string Inputs(const Problem& problem, size_t output, size_t offset) {
  std::string text;
  for (size_t number = 0; number < problem.inputs.size(); ++number) {
    const Parameter& parameter = problem.parameter(number);
    if (parameter.is_array() && parameter.role != Role::kOut &&
        std::ranges::equal(parameter.axes, problem.parameter(output).axes)) {
      text += (text.empty() ? " (there " : ", ") + std::string(parameter.name) + " was " +
              ElementText(problem.dtype(number), problem.inputs[number], offset);
    }
  }
  return text.empty() ? text : text + ")";
}

// Room for each output, with elements of `size_of(zero of its type)` bytes.
template <class SizeOfElement>
std::vector<Bytes> Allocate(const Problem& problem, const SizeOfElement& size_of) {
  std::vector<Bytes> outputs(problem.inputs.size());
  for (size_t number = 0; number < outputs.size(); ++number) {
    if (!problem.parameter(number).is_written()) continue;
    outputs[number].resize(problem.geometry.ElementsOf(problem.parameter(number)) *
                           VisitType(problem.dtype(number), size_of));
  }
  return outputs;
}

template <class Predicate>
int64_t CountBounds(const Problem& problem, const std::vector<Bytes>& bounds,
                    const Predicate& predicate) {
  int64_t count = 0;
  for (size_t number = 0; number < bounds.size(); ++number) {
    count += VisitType(problem.dtype(number), [&]<class T>(T) {
      return std::ranges::count_if(As<Bound<ValueOf<T>>>(bounds[number]), predicate);
    });
  }
  return count;
}

}  // namespace

Expectation::Expectation(const Problem& problem)
    : problem_(problem),
      bounds_(Allocate(problem, []<class T>(T) { return sizeof(Bound<ValueOf<T>>); })) {
  problem.subject.reference->bound(FrameOf(problem, bounds_).get());
}

Status Expectation::Check(const Outputs& outputs) const {
  for (size_t number = 0; number < bounds_.size(); ++number) {
    const auto check = [&]<class T>(T) -> Status {
      const auto bounds = As<Bound<ValueOf<T>>>(bounds_[number]);
      for (size_t offset = 0; offset < bounds.size(); ++offset) {
        const auto value = ValueAt<T>(outputs[number], offset);
        const bool is_valid = !std::is_same_v<T, bool> || value <= 1;
        if (is_valid && bounds[offset].Contains(value)) continue;
        return Error(StatusCode::kInvalidValue,
                     Observation(problem_, number, outputs[number], offset), " but must be ",
                     Text(bounds[offset]), Inputs(problem_, number, offset));
      }
      return {};
    };
    LANEWISE_RETURN_IF_ERROR(VisitType(problem_.dtype(number), check));
  }
  return {};
}

int64_t Expectation::Elements() const {
  return CountBounds(problem_, bounds_, [](const auto&) { return true; });
}

int64_t Expectation::LooseElements() const {
  return CountBounds(problem_, bounds_, [](const auto& bound) {
    if (!bound.number || bound.lo == bound.hi) return false;
    const auto lo = static_cast<double>(bound.lo);
    const auto hi = static_cast<double>(bound.hi);
    constexpr double kUnderflow = 1e-30;  // A result near zero has no relative accuracy to keep.
    return !(hi - lo < 0.1 * std::max({std::abs(lo), std::abs(hi), kUnderflow}));
  });
}

Outputs PlainOutputs(const Problem& problem) {
  Outputs outputs = Allocate(problem, []<class T>(T) { return sizeof(T); });
  problem.subject.reference->plain(FrameOf(problem, outputs).get());
  return outputs;
}

void UnifyNans(DType dtype, Bytes& elements) {
  VisitType(dtype, [&]<class T>(T) {
    for (size_t offset = 0; offset < elements.size() / sizeof(T); ++offset) {
      if (std::isnan(ValueAt<T>(elements, offset))) {
        std::memset(&elements[offset * sizeof(T)], 0xFF, sizeof(T));
      }
    }
  });
}

Status CheckSameBits(const Problem& problem, const Outputs& actual, const Outputs& expected) {
  for (size_t number = 0; number < actual.size(); ++number) {
    if (actual[number].empty() ||
        std::memcmp(actual[number].data(), expected[number].data(), actual[number].size()) == 0) {
      continue;
    }
    const DType dtype = problem.dtype(number);
    Bytes ours = actual[number];
    Bytes theirs = expected[number];
    UnifyNans(dtype, ours);
    UnifyNans(dtype, theirs);
    const auto differing = std::ranges::mismatch(ours, theirs).in1;
    if (differing == ours.end()) continue;
    const size_t offset = (differing - ours.begin()) / SizeOf(dtype);
    return Error(StatusCode::kInvalidValue, Observation(problem, number, ours, offset), " but was ",
                 ElementText(dtype, theirs, offset), Inputs(problem, number, offset));
  }
  return {};
}

}  // namespace lanewise::harness
