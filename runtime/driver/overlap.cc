#include "runtime/driver/overlap.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

// Sums of the form: each term's stride times any count from 0 to its `most`.
class StrideSums {
 public:
  void Add(int64_t stride, int64_t most) {
    if (stride != 0 && most != 0) terms_[count_++] = {std::abs(stride), most};
  }

  void AddAxesOf(const Array& array) {
    int64_t elements = 1;
    for (int i = 0; i < array.rank; ++i) {
      Add(array.strides[i], array.shape[i] - 1);
      elements *= array.shape[i];
    }
    budget_ += std::min(elements, kMostSteps);
  }

  // Whether one of the sums is in [low, high].
  Overlap Reach(int64_t low, int64_t high) {
    Simplify();
    return Search(count_ - 1, low, high);
  }

 private:
  static constexpr int64_t kMostSteps = int64_t{1} << 24;

  struct Term {
    int64_t stride;
    int64_t most;
    int64_t reach = 0;    // The greatest sum of this term and the smaller ones.
    int64_t divisor = 0;  // What divides all those sums.
  };

  // Sorts the terms and joins those that together make one unbroken run of multiples.
  void Simplify() {
    std::sort(terms_.begin(), terms_.begin() + count_,
              [](const Term& a, const Term& b) { return a.stride < b.stride; });
    int kept = 0;
    for (int i = 0; i < count_; ++i) {
      Term* last = kept > 0 ? &terms_[kept - 1] : nullptr;
      if (last != nullptr && terms_[i].stride % last->stride == 0 &&
          terms_[i].stride / last->stride <= last->most + 1) {
        last->most += terms_[i].stride / last->stride * terms_[i].most;
      } else {
        terms_[kept++] = terms_[i];
      }
    }
    count_ = kept;
    int64_t reach = 0;
    int64_t divisor = 0;
    for (int i = 0; i < count_; ++i) {
      terms_[i].reach = reach += terms_[i].stride * terms_[i].most;
      terms_[i].divisor = divisor = std::gcd(divisor, terms_[i].stride);
    }
  }

  // Tries each count of the largest stride that leaves something the smaller ones could make up.
  Overlap Search(int top, int64_t low, int64_t high) {
    if (high < 0) return Overlap::kNone;
    if (low <= 0) return Overlap::kSome;
    if (top < 0) return Overlap::kNone;
    const Term& term = terms_[top];
    if (high / term.divisor * term.divisor < low) return Overlap::kNone;
    const int64_t rest = top > 0 ? terms_[top - 1].reach : 0;
    for (int64_t count = std::min(term.most, high / term.stride);
         count >= 0 && count * term.stride + rest >= low; --count) {
      if (--budget_ < 0) return Overlap::kUnknown;
      const Overlap found = Search(top - 1, low - count * term.stride, high - count * term.stride);
      if (found != Overlap::kNone) return found;
    }
    return Overlap::kNone;
  }

  std::array<Term, size_t{2} * kMaxRank> terms_;
  int count_ = 0;
  int64_t budget_ = 100'000;
};

// The common case: going outwards, each stride steps over all that lies within it.
bool IsNested(const Array& array) {
  for (int i = 0; i < array.rank; ++i) {
    if (array.shape[i] <= 1) continue;
    const int64_t stride = std::abs(array.strides[i]);
    int64_t within = SizeOf(array.dtype);
    for (int j = 0; j < array.rank; ++j) {
      if (j != i && array.shape[j] > 1 && std::abs(array.strides[j]) <= stride) {
        within += std::abs(array.strides[j]) * (array.shape[j] - 1);
      }
    }
    if (stride < within) return false;
  }
  return true;
}

// Whether each index, axis by named axis, addresses the same element of both.
bool IsSameElements(const Binding& binding, size_t first, size_t second) {
  const Array& a = binding.array(first);
  const Array& b = binding.array(second);
  if (a.data != b.data || SizeOf(a.dtype) != SizeOf(b.dtype) ||
      !std::ranges::is_permutation(binding.axes(first), binding.axes(second))) {
    return false;
  }
  std::array<int64_t, kMaxDimensions> strides;
  binding.ForEachDimension(binding.axes(first),
                           [&](int dimension, int i) { strides[dimension] = a.strides[i]; });
  bool same = true;
  binding.ForEachDimension(binding.axes(second), [&](int dimension, int i) {
    same &= b.shape[i] == 1 || strides[dimension] == b.strides[i];
  });
  return same;
}

[[gnu::noinline]] Status CheckPair(const Kernel& kernel, const Binding& binding, size_t output,
                                   size_t other) {
  const Parameter& parameter = kernel.parameters[other];
  const bool may_alias = parameter.role == Role::kIn && !parameter.read_out_of_order;
  if (may_alias && IsSameElements(binding, output, other)) return {};
  const Overlap overlap = FindOverlap(binding.array(output), binding.array(other));
  if (overlap == Overlap::kNone) return {};
  return ArgumentError(StatusCode::kInvalidValue, kernel, output,
                       overlap == Overlap::kSome ? "overlaps '" : "may overlap '", parameter.name,
                       may_alias ? "' without being the same elements in the same places"
                                 : "', which it may share no memory with");
}

}  // namespace

Overlap FindOverlap(const Array& a, const Array& b) {
  const Footprint in_a = FootprintOf(a);
  const Footprint in_b = FootprintOf(b);
  if (!in_a.Meets(in_b)) return Overlap::kNone;
  // Walk up from a's lowest element and down from b's highest, until the two touch.
  StrideSums sums;
  sums.AddAxesOf(a);
  sums.AddAxesOf(b);
  const int64_t gap = in_b.end - SizeOf(b.dtype) - in_a.begin;
  return sums.Reach(gap - SizeOf(a.dtype) + 1, gap + SizeOf(b.dtype) - 1);
}

Overlap FindSelfOverlap(const Array& array) {
  if (IsNested(array) || FootprintOf(array).empty()) return Overlap::kNone;
  // Two indices first differ on some axis: by 1 or more there, and either way on later axes.
  for (int first = 0; first < array.rank; ++first) {
    if (array.shape[first] == 1) continue;
    StrideSums sums;
    sums.Add(array.strides[first], array.shape[first] - 2);
    int64_t target = -std::abs(array.strides[first]);
    for (int i = first + 1; i < array.rank; ++i) {
      if (array.shape[i] == 1) continue;
      sums.Add(array.strides[i], 2 * (array.shape[i] - 1));
      target += std::abs(array.strides[i]) * (array.shape[i] - 1);
    }
    const int64_t slack = SizeOf(array.dtype) - 1;
    const Overlap found = sums.Reach(target - slack, target + slack);
    if (found != Overlap::kNone) return found;
  }
  return Overlap::kNone;
}

Status CheckOverlap(const Kernel& kernel, const Binding& binding) {
  const std::span<const Parameter> parameters = kernel.parameters.first(binding.arrays_end());
  for (size_t output = 0; output < parameters.size(); ++output) {
    if (!parameters[output].is_written()) continue;
    const Footprint& written = binding.footprint(output);
    const Overlap self = written.is_dense ? Overlap::kNone : FindSelfOverlap(binding.array(output));
    if (self != Overlap::kNone) {
      return ArgumentError(StatusCode::kInvalidValue, kernel, output,
                           "is an output, but its strides make its elements ",
                           self == Overlap::kSome ? "overlap" : "too intricate to tell apart");
    }
    for (size_t other = 0; other < parameters.size(); ++other) {
      if (other == output || !parameters[other].is_array()) continue;
      if (!written.Meets(binding.footprint(other))) continue;
      LANEWISE_RETURN_IF_ERROR(CheckPair(kernel, binding, output, other));
    }
  }
  return {};
}

}  // namespace lanewise
