// `take`: checks positions, and gathers what they select.
#pragma once

#include <cstddef>

#include "runtime/driver/binding.h"
#include "runtime/driver/box.h"
#include "runtime/driver/context.h"
#include "runtime/kernel.h"
#include "runtime/status.h"

namespace lanewise {

// Refuses a position outside the table.
Status CheckPositions(const Kernel& kernel, const Binding& binding, const Target& target,
                      const Lookup& lookup);

// Fills `buffer` over `box`. `table` and `positions` point to the box's corner. `streams` is as in
// Operand.
void Gather(const Context& context, const Lookup& lookup, Box& box, std::byte* buffer,
            const std::byte* table, const std::byte* positions, bool streams);

// The same, but writes each element's address instead of its value.
void Locate(const Context& context, const Lookup& lookup, Box& box, std::byte* buffer,
            const std::byte* table, const std::byte* positions);

}  // namespace lanewise
