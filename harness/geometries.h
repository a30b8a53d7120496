// The shapes that a kernel is tested on.
#pragma once

#include <span>
#include <vector>

#include "harness/problem.h"
#include "harness/random.h"
#include "harness/sample.h"
#include "runtime/target.h"

namespace lanewise::harness {

// Each function fills in the geometry and focus of its recipes. With `quick` there are fewer.

// Along each axis, the lengths from 0 to past four unrolled vectors of each target: all of them, or
// for vectors of over 512 bits those next to a multiple of half a vector.
std::vector<Recipe> EveryLength(const Subject& subject, std::span<const Target> targets, bool quick,
                                Random& random);

// Many rows of 1 to 9 elements.
std::vector<Recipe> ShortRows(const Subject& subject, std::span<const Target> targets,
                              Random& random);

// Each axis longer than the chunks that the driver cuts it into.
std::vector<Recipe> LongAxes(const Subject& subject, bool quick, Random& random);

// Every axis of a middling size, with 0 to 4 leading dimensions.
std::vector<Recipe> Blocks(const Subject& subject, bool quick, Random& random);

}  // namespace lanewise::harness
