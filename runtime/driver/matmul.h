// A stage with a matrix product: the engine makes blocks of sums, and the stage's steps are the
// epilogue that takes each block to the outputs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/driver/context.h"
#include "runtime/driver/factor.h"
#include "runtime/driver/layout.h"
#include "runtime/driver/matrices.h"
#include "runtime/driver/schedule.h"
#include "runtime/gemm/gemm.h"
#include "runtime/program.h"
#include "runtime/scratch.h"
#include "runtime/status.h"

namespace lanewise {

class Matmul {
 public:
  Matmul(const Context& context, const Stage& stage);

  // Does all that can fail, and reads no array but packed weights. The stage must have rows.
  Status Prepare();
  void Run();

  // After Prepare: gives back its memory, to be repeated later. False if it cannot be.
  bool Keep() {
    engine_.Release();
    return !layout_.has_value();
  }
  // The binding's arrays may have moved since, keeping their alignment.
  Status Repeat() {
    LANEWISE_RETURN_IF_ERROR(engine_.Reserve());
    Run();
    engine_.Release();
    return {};
  }

 private:
  Status DescribeLayout(gemm::Problem& problem);
  void OfferOutput(gemm::Problem& problem, int64_t row_stride, int64_t column_stride) const;
  Status CheckSumType(gemm::Problem& problem) const;
  Status UsePackedWeights(gemm::Problem& problem) const;
  Status PrepareEpilogue();
  int64_t BatchOffset(int64_t batch, int slot) const;
  void RunEpilogue(const gemm::Block& block) const;

  const Context& context_;
  Context serial_;  // For the epilogue, which the engine's threads run.
  const Stage& stage_;
  const Product& product_;
  Matrices matrices_;  // Serves instead of all below but the engine, if there is no layout.
  Factor a_;
  Factor b_;
  std::optional<Layout> layout_;
  const Dimension* rows_ = nullptr;     // The engine's M.
  const Dimension* columns_ = nullptr;  // Its N.
  Side batches_;                        // All other dimensions.
  Dimension single_row_;
  gemm::Gemm engine_;
  std::optional<Schedule> epilogue_;  // For the largest block.
  Scratch scratch_;
};

}  // namespace lanewise
