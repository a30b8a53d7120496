#include "runtime/driver/matmul.h"

#include <algorithm>

#include "runtime/driver/messages.h"
#include "runtime/driver/worker.h"
#include "runtime/packed.h"

namespace lanewise {
namespace {

constinit SerialExecutor serial_executor;

}  // namespace

Matmul::Matmul(const Context& context, const Stage& stage)
    : context_(context), serial_(context), stage_(stage), product_(*stage.product) {
  serial_.executor = &serial_executor;
}

Status Matmul::Prepare() {
  gemm::Problem problem;
  problem.delivery = stage_.reduces ? gemm::Delivery::kWholeRows : gemm::Delivery::kBlocks;
  if (!matrices_.Describe(context_, stage_, problem)) {
    LANEWISE_RETURN_IF_ERROR(DescribeLayout(problem));
  } else if (const int slot = product_.plain_output; slot >= 0) {
    OfferOutput(problem, matrices_.row_stride(slot), matrices_.column_stride(slot));
  }
  LANEWISE_RETURN_IF_ERROR(CheckSumType(problem));
  if (context_.binding.array(stage_.slots[product_.b].id).packed != nullptr) {
    LANEWISE_RETURN_IF_ERROR(UsePackedWeights(problem));
  }
  LANEWISE_RETURN_IF_ERROR(
      engine_.Prepare(problem, context_.target, {context_.variant.product, context_.executor}));
  return engine_.writes_output() || !layout_.has_value() ? Status() : PrepareEpilogue();
}

Status Matmul::DescribeLayout(gemm::Problem& problem) {
  LANEWISE_RETURN_IF_ERROR(a_.Prepare(context_, stage_.slots[product_.a].id, product_.depth));
  LANEWISE_RETURN_IF_ERROR(b_.Prepare(context_, stage_.slots[product_.b].id, product_.depth));
  Layout& layout = layout_.emplace(context_, stage_, &a_.array(), &b_.array());

  // M is the longest dimension along which B does not change.
  single_row_.size = 1;
  std::fill_n(single_row_.strides.begin(), stage_.arrays, 0);
  rows_ = &single_row_;
  columns_ = &layout.inner.last();
  for (int i = 0; i < layout.outer.rank(); ++i) {
    const Dimension& dimension = layout.outer[i];
    if (dimension.strides[product_.b] == 0 && dimension.size >= rows_->size) rows_ = &dimension;
  }
  for (int i = 0; i < layout.outer.rank(); ++i) {
    if (&layout.outer[i] != rows_) batches_.Append(layout.outer[i]);
  }

  const Array& a = a_.array();
  const Array& b = b_.array();
  problem.m = rows_->size;
  problem.n = columns_->size;
  problem.k = 1;
  for (const Axis axis : product_.depth) problem.k *= context_.binding.axis_sizes()[axis];
  problem.batches = batches_.Size();
  if (int64_t count = problem.batches;
      count < 0 || !Scale(count, problem.m) || !Scale(count, problem.n)) {
    return TooLarge(context_.kernel);
  }
  problem.a = {a.dtype, rows_->strides[product_.a], a_.depth_stride()};
  problem.b = {b.dtype, b_.depth_stride(), columns_->strides[product_.b]};
  problem.shared_b = batches_.IsConstant(product_.b);
  if (const int slot = product_.plain_output; slot >= 0 && layout_->is_aligned(slot)) {
    OfferOutput(problem, rows_->strides[slot], columns_->strides[slot]);
  }
  return {};
}

// Lets the engine write an aligned plain output itself, if it has a way to.
void Matmul::OfferOutput(gemm::Problem& problem, int64_t row_stride, int64_t column_stride) const {
  const DType dtype = stage_.slots[product_.plain_output].dtype;
  if (problem.n != 1 && column_stride != SizeOf(dtype)) return;
  if (dtype == stage_.slots[product_.sums].dtype) problem.delivery = gemm::Delivery::kDirect;
  if (dtype == DType::kBF16) problem.delivery = gemm::Delivery::kRounded;
  problem.c_row_stride = row_stride;
}

Status Matmul::CheckSumType(gemm::Problem& problem) const {
  const DType sum_type = stage_.slots[product_.sums].dtype;
  problem.wide_sums = SizeOf(sum_type) == 8;
  if (gemm::SumType(problem.a.dtype, problem.b.dtype, problem.k, problem.wide_sums) == sum_type) {
    return {};
  }
  return Error(StatusCode::kInvalidValue, context_.kernel.name, ": a sum of ", problem.k,
               " products of ", Name(problem.a.dtype), " by ", Name(problem.b.dtype),
               " could overflow 32 bits; split the summed axis");
}

// B is a packed matrix. Its packed form serves if its two axes are the product's K and N.
Status Matmul::UsePackedWeights(gemm::Problem& problem) const {
  const Binding& binding = context_.binding;
  const size_t id = stage_.slots[product_.b].id;
  const Array& b = binding.array(id);
  int depth = 0;
  binding.ForEachDimension(binding.axes(id), [&](int number, int position) {
    if (Binding::Belongs(number, product_.depth[0])) depth = position;
  });
  if (!problem.shared_b || product_.depth.size() != 1 || b.shape[depth] != problem.k ||
      b.shape[1 - depth] != problem.n) {
    return {};
  }
  return b.packed->Form(depth, context_.target, context_.executor, problem.packed_b);
}

Status Matmul::PrepareEpilogue() {
  const int64_t columns = engine_.max_block_columns();
  // The engine may leave gaps between rows, so the schedule must not count on there being none.
  const int64_t row_stride = (columns + 1) * SizeOf(engine_.sum_type());
  Schedule& schedule = epilogue_.emplace(
      serial_, stage_,
      Window{*layout_, *rows_, *columns_, engine_.max_block_rows(), columns, row_stride});
  LANEWISE_RETURN_IF_ERROR(schedule.Decide());
  const int64_t bytes = schedule.scratch_bytes() * engine_.workers();
  return bytes > 0 ? scratch_.Reserve(bytes) : Status();
}

int64_t Matmul::BatchOffset(int64_t batch, int slot) const {
  int64_t offset = 0;
  for (int i = batches_.rank() - 1; i > 0; --i) {
    offset += batch % batches_[i].size * batches_[i].strides[slot];
    batch /= batches_[i].size;
  }
  return batches_.rank() == 0 ? 0 : offset + batch * batches_[0].strides[slot];
}

void Matmul::Run() {
  const bool direct = engine_.writes_output();
  if (!layout_.has_value()) {
    const auto locate = [this, direct](int64_t /*batch*/) {
      return gemm::Operands{matrices_.data(product_.a), matrices_.data(product_.b),
                            direct ? matrices_.data(product_.plain_output) : nullptr};
    };
    if (direct) return engine_.Run(locate);
    return engine_.Run(
        locate, [&](const gemm::Block& block) { matrices_.RunEpilogue(context_, stage_, block); });
  }
  a_.Fill(context_);
  b_.Fill(context_);
  const auto locate = [&](int64_t batch) {
    const auto at = [&](int slot) { return layout_->At(slot, BatchOffset(batch, slot)); };
    return gemm::Operands{at(product_.a), at(product_.b),
                          direct ? at(product_.plain_output) : nullptr};
  };
  if (direct) return engine_.Run(locate);
  engine_.Run(locate, [&](const gemm::Block& block) { RunEpilogue(block); });
}

void Matmul::RunEpilogue(const gemm::Block& block) const {
  Schedule schedule(
      serial_, stage_,
      Window{*layout_, *rows_, *columns_, block.rows, block.columns, block.row_stride});
  for (int slot = 0; slot < stage_.arrays; ++slot) {
    schedule.layout.Shift(slot, BatchOffset(block.batch, slot) +
                                    block.first_row * rows_->strides[slot] +
                                    block.first_column * columns_->strides[slot]);
  }
  schedule.layout.Shift(product_.sums, reinterpret_cast<intptr_t>(block.sums));
  schedule.Follow(*epilogue_);
  RunStage(schedule, scratch_.data() + block.worker * epilogue_->scratch_bytes());
}

}  // namespace lanewise
