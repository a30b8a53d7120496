// The sizes and values of one call, apart from how they lie in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/reference.h"
#include "runtime/array.h"
#include "runtime/dtype.h"
#include "runtime/kernel.h"
#include "runtime/status.h"

namespace lanewise::harness {

// An instance of a kernel, with its reference.
struct Subject {
  const Kernel* kernel;
  const Instance* instance;
  const Reference* reference;

  // "adamw/P=f16,S=f32", or the kernel's name alone.
  std::string Name() const;
  // The axes that its arrays have.
  std::vector<Axis> Axes() const;
  // The number of the first array with the most axes. A leading axis breaks ties.
  size_t MainArray() const;
};

// Appends a subject for each instance of `kernel`, whose references must be linked in.
Status AddSubjects(const Kernel& kernel, std::vector<Subject>& subjects);

// The size of every axis: 1 until it is set.
class Geometry {
 public:
  Geometry() { sizes_.fill(1); }

  int64_t operator[](Axis axis) const { return sizes_[axis]; }
  const int64_t* data() const { return sizes_.data(); }
  const std::vector<int64_t>& leading() const { return leading_; }
  // For kLeading, makes `...` one dimension.
  void Set(Axis axis, int64_t size);
  void SetLeading(std::vector<int64_t> dimensions);

  std::vector<int64_t> ShapeOf(const Parameter& parameter) const;
  int64_t ElementsOf(const Parameter& parameter) const;

 private:
  std::vector<int64_t> leading_;
  std::array<int64_t, kMaxAxes> sizes_;
};

using Bytes = std::vector<std::byte>;

struct Problem {
  struct Alias {
    size_t output;
    size_t input;
  };

  Subject subject;
  Geometry geometry;
  // By parameter number: the elements in C order, one for a scalar and none for an `Out`.
  std::vector<Bytes> inputs;
  // By parameter number: a dimension along which an input is constant, or -1.
  std::vector<int> constant_dimensions;
  // Two arrays that a call may pass as one.
  std::optional<Alias> alias;

  const Parameter& parameter(size_t number) const { return subject.kernel->parameters[number]; }
  DType dtype(size_t number) const { return subject.instance->dtypes[number]; }

  Argument Scalar(size_t number) const;
  // Whether the call must fail: it wants the `max` of nothing, or the like.
  bool IsRefused() const;
  bool AssertsHold() const;
  // Shapes and scalars, as in "x[3, 17], y[3, 17], eps=1e-05".
  std::string Describe() const;
};

// The arguments of a reference's function, for a problem that outlives them.
class FrameOf {
 public:
  explicit FrameOf(const Problem& problem);
  FrameOf(const Problem& problem, std::vector<Bytes>& outputs);

  Frame get() const { return {sizes_, inputs_.data(), outputs_.data()}; }

 private:
  const int64_t* sizes_;
  std::array<const void*, kMaxParameters> inputs_{};
  std::array<void*, kMaxParameters> outputs_{};
};

// `problem` with `axis` of `size`, holding its positions from `first` on, over and over.
Problem Resized(const Problem& problem, Axis axis, int64_t size, int64_t first = 0);

}  // namespace lanewise::harness
