// Takes one tile through a stage's steps, where nothing is staged and a row is one chunk.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/driver/context.h"
#include "runtime/driver/folds.h"
#include "runtime/program.h"

namespace lanewise {

// `pass` is the tile as a pass sees it, with every operand located. There is no exact sum.
inline void RunDirectSteps(const Context& context, const Stage& stage, std::span<const Step> steps,
                           const Tile& pass, bool across) {
  const Tile row_values = {1, across ? pass.width : pass.lines, pass.slots, pass.uniforms};
  for (const Step& step : steps) {
    const StepCode& code = context.code[step.function];
    (step.is_pass && across ? code.across : code.along)(step.is_pass ? pass : row_values);
    for (const Fold& fold : step.folds) {
      if (fold.partial != fold.result) FinishChunk(context.target, stage, fold, {pass, across});
    }
  }
}

}  // namespace lanewise
