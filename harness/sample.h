// Draws problems that a kernel accepts: `assert` and `assume` hold, and lookups are in range.
#pragma once

#include <cstdint>

#include "harness/problem.h"
#include "harness/random.h"
#include "runtime/kernel.h"
#include "runtime/status.h"

namespace lanewise::harness {

enum class Values : uint8_t {
  kTypical,  // Near 1, and scalars at their defaults: for benchmarks.
  kVaried,   // Finite, and over a few or many binades.
  kSpecial,  // With zeros, subnormals, extremes, infinities, NaN, ties and arbitrary bits.
};

struct Recipe {
  Geometry geometry = {};
  Axis focus = kLeading;  // Where an `assert` refuses the geometry, the last axis to be changed.
  Values values = Values::kVaried;
  uint64_t flags = 0;      // The values of the bool scalars, as bits, where `assert` allows.
  bool broadcast = false;  // Make inputs constant along a dimension, where `assume` allows.
  bool alias = false;      // Choose an output and an input to be one array, if any can be.
};

// Fails if it finds no arguments near to `recipe` that the kernel accepts.
Status Sample(const Subject& subject, const Recipe& recipe, Random& random, Problem& problem);

}  // namespace lanewise::harness
