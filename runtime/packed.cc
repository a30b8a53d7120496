#include "runtime/packed.h"

#include <new>

#include "runtime/driver/binding.h"
#include "runtime/driver/copy.h"
#include "runtime/driver/messages.h"
#include "runtime/gemm/packed_matrix.h"
#include "runtime/target.h"

namespace lanewise {
namespace {

// Pack checks its argument as this kernel would.
constexpr std::array<std::string_view, 3> kAxes = {"...", "rows", "columns"};
constexpr std::array<Parameter, 1> kParameters = {{{"b", Role::kIn, kAxisList<1, 2>}}};
constexpr Kernel kPack = {"", "pack", "", "", "", kAxes, kParameters, {}, {}, {}};

}  // namespace

PackedArray::~PackedArray() {
  for (const auto& form : forms_) delete form.load();
  for (const auto& sums : line_sums_) delete[] sums.load();
}

Status PackedArray::Form(int depth, const Target& target, Executor* executor,
                         const gemm::PackedMatrix*& form) const {
  form = forms_[depth].load();
  if (form != nullptr) return {};
  auto made = std::make_unique<gemm::PackedMatrix>();
  LANEWISE_RETURN_IF_ERROR(gemm::Pack(elements_.get(),
                                      {dtype_, strides_[depth], strides_[1 - depth]}, shape_[depth],
                                      shape_[1 - depth], target, *made, executor));
  // No lock, which a fork could leave held: if two threads race, one's work is dropped.
  if (forms_[depth].compare_exchange_strong(form, made.get())) form = made.release();
  return {};
}

const int64_t* PackedArray::LineSums(int depth) const {
  const int64_t* sums = line_sums_[depth].load();
  if (sums != nullptr) return sums;
  std::unique_ptr<int64_t[]> made(new (std::nothrow) int64_t[shape_[1 - depth]]());
  if (made == nullptr) return nullptr;
  const auto add = [&](const auto* element) {
    for (int64_t row = 0; row < shape_[0]; ++row) {
      for (int64_t column = 0; column < shape_[1]; ++column) {
        made[depth == 0 ? column : row] += *element++;
      }
    }
  };
  if (dtype_ == DType::kI8) {
    add(reinterpret_cast<const int8_t*>(elements_.get()));
  } else {
    add(reinterpret_cast<const uint8_t*>(elements_.get()));
  }
  return line_sums_[depth].compare_exchange_strong(sums, made.get()) ? made.release() : sums;
}

Status Pack(const Array& matrix, std::shared_ptr<const PackedArray>& packed) {
  const Argument argument = matrix;
  const Target* target = nullptr;
  LANEWISE_RETURN_IF_ERROR(Binding().Bind(kPack, {&argument, 1}));
  LANEWISE_RETURN_IF_ERROR(FindTarget({}, target));
  const int64_t size = SizeOf(matrix.dtype);
  const int64_t rows = matrix.shape[0];
  const int64_t columns = matrix.shape[1];

  std::shared_ptr<PackedArray> made(new PackedArray);
  static constinit std::atomic<uint64_t> count = 0;
  made->serial_ = ++count;
  made->dtype_ = matrix.dtype;
  made->shape_ = {rows, columns};
  made->strides_ = {columns * size, size};
  made->elements_.reset(new (std::nothrow) std::byte[static_cast<size_t>(rows * columns) * size]);
  if (made->elements_ == nullptr) {
    return Error(StatusCode::kOutOfMemory, "pack: no memory for a matrix of ", ShapeText(matrix));
  }
  if (rows * columns > 0) CopyInOrder(*target, matrix, made->elements_.get());
  packed = std::move(made);
  return {};
}

}  // namespace lanewise
