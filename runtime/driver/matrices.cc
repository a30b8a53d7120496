#include "runtime/driver/matrices.h"

#include <span>

#include "runtime/driver/schedule.h"

namespace lanewise {
namespace {

// More rows than this, if they are short, repay a Schedule that walks across them.
constexpr int64_t kMostShortRows = 64;

// The dimension of some axes that has a size other than 1, if any.
struct Only {
  int number = -1;
  int64_t size = 1;
};

// False if there are several.
bool FindOnly(const Binding& binding, std::span<const Axis> axes, Only& only) {
  int found = 0;
  binding.ForEachDimension(axes, [&](int number, int /*position*/) {
    if (binding.size(number) == 1) return;
    ++found;
    only = {number, binding.size(number)};
  });
  return found <= 1;
}

}  // namespace

bool Matrices::Describe(const Context& context, const Stage& stage, gemm::Problem& problem) {
  const Binding& binding = context.binding;
  const Product& product = *stage.product;
  Only m, n, k;
  if (stage.steps.size() != 1 || std::ssize(stage.slots) != stage.arrays ||
      !FindOnly(binding, stage.outer, m) || !FindOnly(binding, stage.inner, n) ||
      !FindOnly(binding, product.depth, k) ||
      (IsShortRow(stage, context.target, n.size) && m.size > kMostShortRows)) {
    return false;
  }
  for (int i = 0; i < stage.arrays; ++i) {
    const Slot& slot = stage.slots[i];
    Matrix& matrix = slots_[i] = {};
    if (slot.home == Home::kSums) continue;
    if (slot.home != Home::kArray && slot.home != Home::kFactor) return false;
    const Array& array = binding.array(slot.id);
    matrix.array = &array;
    binding.ForEachDimension(binding.axes(slot.id), [&](int number, int position) {
      if (number == m.number) matrix.row_stride = array.strides[position];
      if (number == n.number) matrix.column_stride = array.strides[position];
      if (number == k.number) matrix.depth_stride = array.strides[position];
    });
    if (slot.home == Home::kFactor) continue;
    const int64_t size = SizeOf(slot.dtype);
    const bool is_dense = slot.extent == Extent::kRows
                              ? m.size == 1 || matrix.row_stride == size
                              : n.size == 1 || matrix.column_stride == size;
    const int64_t address_bits = reinterpret_cast<intptr_t>(array.data) | matrix.row_stride;
    if (!is_dense || (address_bits & (size - 1)) != 0) return false;
  }

  const Matrix& a = slots_[product.a];
  const Matrix& b = slots_[product.b];
  if (b.row_stride != 0) return false;
  problem.m = m.size;
  problem.n = n.size;
  problem.k = k.size;
  problem.a = {binding.array(stage.slots[product.a].id).dtype, a.row_stride, a.depth_stride};
  problem.b = {binding.array(stage.slots[product.b].id).dtype, b.depth_stride, b.column_stride};
  problem.shared_b = true;
  return true;
}

void Matrices::RunEpilogue(const Context& context, const Stage& stage,
                           const gemm::Block& block) const {
  std::array<Operand, kMaxArraySlots> operands;
  for (int i = 0; i < stage.arrays; ++i) {
    if (stage.slots[i].home != Home::kArray) continue;
    const Matrix& matrix = slots_[i];
    operands[i] = {
        data(i) + block.first_row * matrix.row_stride + block.first_column * matrix.column_stride,
        matrix.row_stride, 0, false};
  }
  operands[stage.product->sums] = {block.sums, block.row_stride, 0, false};
  context.code[stage.steps[0].function].along(
      {block.rows, block.columns, operands.data(), context.uniforms});
}

}  // namespace lanewise
