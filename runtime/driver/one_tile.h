// A short cut for the commonest small calls, where scheduling would cost more than the work.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/driver/context.h"
#include "runtime/program.h"
#include "runtime/scratch.h"

namespace lanewise {

// Gives the bits that a Schedule would.
class OneTile {
 public:
  OneTile(const Context& context, const Stage& stage) : context_(context), stage_(stage) {}

  // Finds each slot's memory. False unless the arrays are contiguous or sliced, and one small tile.
  bool Place();
  // The binding's arrays may have moved since, keeping their alignment and aliasing.
  void Run();

 private:
  bool FitSliced(int number);

  const Context& context_;
  const Stage& stage_;
  int64_t rows_;
  int64_t length_;
  bool across_;
  bool in_place_;
  std::array<Operand, kMaxSlots> operands_;
  alignas(Scratch::kAlignment) std::array<std::byte, 24 << 10> scratch_;
};

}  // namespace lanewise
