// Weights that are laid out once for many matrix products.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/array.h"
#include "runtime/status.h"
#include "runtime/view.h"

namespace lanewise {

class Executor;
struct Target;
namespace gemm {
class PackedMatrix;
}

// An immutable copy of a matrix, which any kernel takes as an input. Only a kernel knows which of
// its axes is summed over, so the first product to use it adds the layout that the engine reads
// fastest. Safe to share between threads and targets.
class PackedArray {
 public:
  PackedArray(const PackedArray&) = delete;
  PackedArray& operator=(const PackedArray&) = delete;
  ~PackedArray();

  Array array() const {
    return {elements_.get(), dtype_, false, 2, shape_.data(), strides_.data(), this};
  }

  // No other matrix of this process has it, even at the same address. Never 0.
  uint64_t serial() const { return serial_; }

  // The engine's form, for a sum over axis `depth`.
  Status Form(int depth, const Target& target, Executor* executor,
              const gemm::PackedMatrix*& form) const;

  // For a matrix of bytes: the sum along axis `depth` at each position of the other. Null without
  // the memory for it.
  const int64_t* LineSums(int depth) const;

 private:
  friend Status Pack(const Array& matrix, std::shared_ptr<const PackedArray>& packed);
  PackedArray() = default;

  uint64_t serial_ = 0;
  DType dtype_ = DType::kF32;
  std::array<int64_t, 2> shape_ = {};
  std::array<int64_t, 2> strides_ = {};
  std::unique_ptr<std::byte[]> elements_;
  mutable std::array<std::atomic<const gemm::PackedMatrix*>, 2> forms_ = {};
  mutable std::array<std::atomic<const int64_t*>, 2> line_sums_ = {};
};

// Copies `matrix`, which has two axes.
Status Pack(const Array& matrix, std::shared_ptr<const PackedArray>& packed);

// The same for typed functions: it stands in for a View<const T>.
template <class T>
struct Packed {
  std::shared_ptr<const PackedArray> matrix;

  operator View<const T>() const {  // NOLINT(google-explicit-constructor)
    return View<const T>(matrix != nullptr ? matrix->array() : Array{});
  }
};

template <class T>
Status Pack(const View<T>& matrix, Packed<std::remove_const_t<T>>& packed) {
  return Pack(matrix.array(), packed.matrix);
}

}  // namespace lanewise
