// Compares a call's outputs with the reference, or with those of another call.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/problem.h"
#include "runtime/dtype.h"
#include "runtime/status.h"

namespace lanewise::harness {

// By parameter number: an output's elements in C order, and nothing for the others.
using Outputs = std::vector<Bytes>;

// What the numeric contract allows each element of each output to be.
class Expectation {
 public:
  // `problem` must outlive it.
  explicit Expectation(const Problem& problem);

  // Names the first element that is out of bounds.
  Status Check(const Outputs& outputs) const;

  int64_t Elements() const;
  // How many elements have bounds so wide that they would let an error of a tenth pass.
  int64_t LooseElements() const;

 private:
  const Problem& problem_;
  std::vector<Bytes> bounds_;
};

// The results of the plain scalar loop.
Outputs PlainOutputs(const Problem& problem);

// Gives every NaN the same bits.
void UnifyNans(DType dtype, Bytes& elements);

// Names the first element whose bits differ, NaN payloads aside.
Status CheckSameBits(const Problem& problem, const Outputs& actual, const Outputs& expected);

}  // namespace lanewise::harness
