#include "harness/geometries.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <set>

namespace lanewise::harness {
namespace {

constexpr int64_t kChunk = 8192;
constexpr auto kShortRows = std::to_array<int64_t>({1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 17});

// Of 32-bit values, which most kernels compute on. RVV may group four registers.
int64_t Lanes(const Target& target) { return target.vector_bytes / (target.name == "RVV" ? 1 : 4); }

bool IsLastSomewhere(const Subject& subject, Axis axis) {
  return std::ranges::any_of(subject.kernel->parameters, [&](const Parameter& parameter) {
    return !parameter.axes.empty() && parameter.axes.back() == axis;
  });
}

// `focus` has `size`, and the other axes from 1 to `others`.
Recipe Along(const Subject& subject, Axis focus, int64_t size, int64_t others, Random& random) {
  Recipe recipe = {.focus = focus};
  for (const Axis axis : subject.Axes()) {
    recipe.geometry.Set(axis, axis == focus ? size : random.Between(1, others));
  }
  return recipe;
}

}  // namespace

std::vector<Recipe> EveryLength(const Subject& subject, std::span<const Target> targets, bool quick,
                                Random& random) {
  std::set<int64_t> lengths;
  for (const Target& target : targets) {
    const int64_t lanes = Lanes(target);
    const int64_t step = lanes <= 16 ? 1 : lanes / 2;
    for (int64_t length = 0; length <= (quick ? 5 : 9) * lanes; length += step) {
      lengths.insert({std::max<int64_t>(length - 1, 0), length, length + 1});
    }
    // From 12 or 17 vectors a fold has several accumulators, and from 32 a map aligns its stores.
    lengths.insert({12 * lanes - 1, 12 * lanes, 17 * lanes - 1, 17 * lanes});
    for (int i = 0; i < 3; ++i) {
      lengths.insert(
          {random.Between(12 * lanes, 21 * lanes), random.Between(32 * lanes, 34 * lanes)});
    }
  }
  std::vector<Recipe> recipes;
  for (const Axis axis : subject.Axes()) {
    for (const int64_t length : lengths) {
      // An axis that is never last is vectorised only in some layouts, so a sample will do.
      if (length > 5 && !IsLastSomewhere(subject, axis) && !random.OneIn(quick ? 8 : 3)) continue;
      recipes.push_back(Along(subject, axis, length, quick && length > 32 ? 1 : 3, random));
    }
  }
  if (subject.Axes().size() > 1) {
    Recipe& all_empty = recipes.emplace_back();
    for (const Axis axis : subject.Axes()) all_empty.geometry.Set(axis, 0);
  }
  return recipes;
}

std::vector<Recipe> ShortRows(const Subject& subject, std::span<const Target> targets,
                              Random& random) {
  const Parameter& main = subject.kernel->parameters[subject.MainArray()];
  if (main.axes.size() < 2 && !main.has_leading()) return {};
  int64_t lanes = 16;
  for (const Target& target : targets) lanes = std::max(lanes, Lanes(target));
  std::vector<Recipe> recipes;
  const auto add = [&](int64_t rows, int64_t length) {
    Recipe& recipe = recipes.emplace_back(Along(subject, main.axes.back(), length, 2, random));
    if (main.axes.size() == 1) {
      recipe.geometry.SetLeading({rows, length});
    } else {
      recipe.geometry.Set(main.axes[main.axes.size() - 2], rows);
    }
  };
  for (const int64_t length : kShortRows) {
    add(random.Between(length == 3 ? 4 * lanes : lanes + 1, (length <= 3 ? 6 : 2) * lanes), length);
  }
  // Up to four rows of fewer than 17 vectors go through one loop.
  for (const int64_t length : {16, 48, 67, 135, 271}) add(random.Between(5, 7), length);
  return recipes;
}

std::vector<Recipe> LongAxes(const Subject& subject, bool quick, Random& random) {
  std::vector<Recipe> recipes;
  for (const Axis axis : subject.Axes()) {
    const bool last = IsLastSomewhere(subject, axis);
    if (last || !quick) {
      recipes.push_back(
          Along(subject, axis, kChunk + random.Between(1, 300), quick ? 1 : 3, random));
    }
    if (last && !quick) {
      recipes.push_back(Along(subject, axis, 3 * kChunk + random.Between(0, 2), 1, random));
    }
    if (!last) recipes.push_back(Along(subject, axis, random.Between(520, 800), 3, random));
  }
  return recipes;
}

std::vector<Recipe> Blocks(const Subject& subject, bool quick, Random& random) {
  const std::vector<Axis> axes = subject.Axes();
  const bool has_leading = std::ranges::count(axes, kLeading) > 0;
  std::vector<Recipe> recipes;
  for (int rank = 0; rank <= 4; ++rank) {
    const int dimensions = static_cast<int>(axes.size()) + (has_leading ? rank - 1 : 0);
    const double elements = (quick ? 200 : 1000) * (rank == 1 || rank == 2 ? 4 : 1);
    const auto side = std::lround(std::pow(elements, 1.0 / std::max(dimensions, 2)));
    const auto draw = [&] { return random.Between(side / 2 + 1, side * 3 / 2); };
    Recipe& recipe = recipes.emplace_back();
    for (const Axis axis : axes) recipe.geometry.Set(axis, draw());
    std::vector<int64_t> leading(has_leading ? rank : 0);
    std::ranges::generate(leading, draw);
    recipe.geometry.SetLeading(leading);
  }
  return recipes;
}

}  // namespace lanewise::harness
