// What a kernel says of itself. Generated code fills these in as constant data.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/array.h"
#include "runtime/dtype.h"

namespace lanewise {

inline constexpr int kMaxParameters = 64;

// Axes are numbered within a kernel. Number 0 is `...`, which stands for any number of dimensions.
using Axis = uint8_t;
inline constexpr Axis kLeading = 0;
inline constexpr int kMaxAxes = 1 + kMaxRank;

enum class Role : uint8_t { kIn, kOut, kInOut, kScalar };

struct Parameter {
  std::string_view name;
  Role role;
  std::span<const Axis> axes = {};
  Argument fallback = {};          // A scalar's default, or Omitted.
  bool read_out_of_order = false;  // A lookup's table or a matmul's factor: no output may alias it.

  bool is_array() const { return role != Role::kScalar; }
  bool is_written() const { return role == Role::kOut || role == Role::kInOut; }
  bool has_leading() const { return !axes.empty() && axes[0] == kLeading; }
};

// `take(table, positions, over=axis)`, with the arrays as parameter numbers.
struct Lookup {
  uint8_t table;
  uint8_t positions;
  Axis axis;
};

struct Program;

// A kernel for one combination of its type variables.
struct Instance {
  std::string_view name;          // "P=f16,S=f32", or empty.
  std::span<const DType> dtypes;  // Of each parameter; a scalar's is f64, i64 or bool.
  const Program* program;
};

struct Kernel {
  std::string_view library;
  std::string_view name;
  std::string_view signature;  // As the spec has it.
  std::string_view doc;
  std::string_view plan;  // "map", "reduce", "rows" or "matmul".
  std::span<const std::string_view> axes;
  std::span<const Parameter> parameters;
  std::span<const Lookup> lookups;
  std::span<const std::string_view> variants;
  std::span<const Instance> instances;
};

}  // namespace lanewise
