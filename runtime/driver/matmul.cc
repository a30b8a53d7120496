#include "runtime/driver/matmul.h"

#include <algorithm>

#include "runtime/driver/messages.h"
#include "runtime/driver/worker.h"
#include "runtime/packed.h"

namespace lanewise {
namespace {

class SerialExecutor final : public Executor {
 public:
  int Concurrency() const override { return 1; }
  void Run(int count, FunctionRef<void(int)> task) override {
    for (int i = 0; i < count; ++i) task(i);
  }
};

constinit SerialExecutor serial_executor;

}  // namespace

Matmul::Matmul(const Context& context, const Stage& stage)
    : context_(context), serial_(context), stage_(stage), product_(*stage.product) {
  serial_.executor = &serial_executor;
}

Status Matmul::Prepare() {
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

  gemm::Problem problem;
  LANEWISE_RETURN_IF_ERROR(Describe(problem));
  LANEWISE_RETURN_IF_ERROR(
      engine_.Prepare(problem, context_.target, {context_.variant.product, context_.executor}));
  return direct_ ? Status() : PrepareEpilogue();
}

Status Matmul::Describe(gemm::Problem& problem) {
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

  const DType sum_type = stage_.slots[product_.sums].dtype;
  problem.wide_sums = SizeOf(sum_type) == 8;
  if (gemm::SumType(a.dtype, b.dtype, problem.k, problem.wide_sums) != sum_type) {
    return Error(StatusCode::kInvalidValue, context_.kernel.name, ": a sum of ", problem.k,
                 " products of ", Name(a.dtype), " by ", Name(b.dtype),
                 " could overflow 32 bits; split the summed axis");
  }

  const std::span<const Axis> b_axes = context_.binding.axes(stage_.slots[product_.b].id);
  if (b.packed != nullptr && problem.shared_b && product_.depth.size() == 1 && b_axes.size() == 2) {
    const int depth = b_axes[0] == product_.depth[0] ? 0 : 1;
    if (b.shape[depth] == problem.k && b.shape[1 - depth] == problem.n) {
      LANEWISE_RETURN_IF_ERROR(
          b.packed->Form(depth, context_.target, context_.executor, problem.packed_b));
    }
  }

  direct_ = CanWriteDirectly();
  problem.delivery = direct_
                         ? gemm::Delivery::kDirect
                         : (stage_.reduces ? gemm::Delivery::kWholeRows : gemm::Delivery::kBlocks);
  if (direct_) problem.c_row_stride = rows_->strides[product_.plain_output];
  return {};
}

bool Matmul::CanWriteDirectly() const {
  const int slot = product_.plain_output;
  return slot >= 0 && layout_->is_aligned(slot) &&
         (columns_->size == 1 || columns_->strides[slot] == SizeOf(stage_.slots[slot].dtype));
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
  for (int i = batches_.rank() - 1; i >= 0; --i) {
    offset += batch % batches_[i].size * batches_[i].strides[slot];
    batch /= batches_[i].size;
  }
  return offset;
}

void Matmul::Run() {
  a_.Fill(context_);
  b_.Fill(context_);
  const auto locate = [&](int64_t batch) {
    const auto at = [&](int slot) { return layout_->At(slot, BatchOffset(batch, slot)); };
    return gemm::Operands{at(product_.a), at(product_.b),
                          direct_ ? at(product_.plain_output) : nullptr};
  };
  if (direct_) return engine_.Run(locate);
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
