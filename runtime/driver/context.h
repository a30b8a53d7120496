#pragma once

#include "runtime/driver/binding.h"
#include "runtime/driver/variant.h"
#include "runtime/executor.h"
#include "runtime/kernel.h"
#include "runtime/program.h"
#include "runtime/target.h"

namespace lanewise {

// What the stages of one checked call have in common.
struct Context {
  const Kernel& kernel;
  const Binding& binding;
  const Uniform* uniforms;
  const StepCode* code;
  const Target& target;
  Variant variant;
  Executor* executor;  // Null for the default one, which only large calls should touch.

  Executor& threads() const { return executor != nullptr ? *executor : DefaultExecutor(); }
};

}  // namespace lanewise
