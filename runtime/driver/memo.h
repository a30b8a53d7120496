// Each thread remembers the checks and plans of a few calls, since programs call a kernel on the
// same shapes again and again, and a small call spends most of its time on them.
#pragma once

#include <span>

#include "runtime/array.h"
#include "runtime/driver/context.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "runtime/program.h"

namespace lanewise {

// A thread remembers every 11th call that it had no memo for, so calls that never repeat pay
// little. A prime, so that in a loop of calls each gets its turn.
inline constexpr int kMissesForMemo = 11;

// Makes the call if it is like one that this thread remembers. False, with nothing written, if it
// is not or would fail.
bool RunRemembered(const Instance& instance, std::span<const Argument> arguments,
                   const Options& options);

// Reports a call that succeeded without a memo.
void Remember(const Context& context, const Instance& instance, const Program& program,
              std::span<const Argument> arguments, const Options& options);

// Makes every thread forget, as some kernel's code is about to be unloaded.
void ForgetCalls();

}  // namespace lanewise
