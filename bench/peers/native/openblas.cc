#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "bench/peers/native/peers.h"

namespace lanewise::peers {
namespace {

// A matrix of f32 as vectors: its rows, or one for all of them if they are evenly spaced.
struct Vectors {
  Vectors(const Operand& matrix, bool join)
      : data(static_cast<float*>(matrix.data)),
        count(join ? 1 : matrix.shape[0]),
        pitch(matrix.strides[0]),
        length(static_cast<int>(matrix.shape[1] * (join ? matrix.shape[0] : 1))),
        step(static_cast<int>(matrix.strides[1])) {}

  float* operator[](int64_t i) const { return data + i * pitch; }

  float* data;
  int64_t count;
  int64_t pitch;
  int length;
  int step;
};

bool CanJoin(const Operand& matrix) {
  return matrix.strides[0] == matrix.shape[1] * matrix.strides[1];
}

Job Axpy(double a, const Operand& from, const Operand& to) {
  const bool join = CanJoin(from) && CanJoin(to);
  return [a = static_cast<float>(a), x = Vectors(from, join), y = Vectors(to, join)] {
    for (int64_t i = 0; i < x.count; ++i) cblas_saxpy(x.length, a, x[i], x.step, y[i], y.step);
  };
}

// total = the sum of `part(i)` over the `count` vectors.
template <class Part>
Job Total(int64_t count, const Operand& total, const Part& part) {
  return [count, part, result = static_cast<float*>(total.data)] {
    float sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += part(i);
    *result = sum;
  };
}

// As products with ones that stay in L1. `cblas_ssum` gave a wrong sum on AVX-512.
Job Sum(const Vectors& x, const Operand& total) {
  static constexpr int kChunk = 2048;
  return Total(x.count, total, [x, ones = std::vector(kChunk, 1.0F)](int64_t i) {
    float sum = 0;
    for (int at = 0; at < x.length; at += kChunk) {
      const float* chunk = x[i] + int64_t{at} * x.step;
      sum += cblas_sdot(std::min(kChunk, x.length - at), chunk, x.step, ones.data(), 1);
    }
    return sum;
  });
}

// y = scale * the sums along `axis`, as a product with ones.
Job Sums(const Operand& x, int axis, float scale, const Operand& y) {
  const bool by_rows = x.strides[1] == 1;
  return [=, ones = std::vector(x.shape[axis], 1.0F)] {
    cblas_sgemv(by_rows ? CblasRowMajor : CblasColMajor, axis == 1 ? CblasNoTrans : CblasTrans,
                static_cast<int>(x.shape[0]), static_cast<int>(x.shape[1]), scale,
                static_cast<float*>(x.data), static_cast<int>(x.strides[by_rows ? 0 : 1]),
                ones.data(), 1, 0, static_cast<float*>(y.data), 1);
  };
}

}  // namespace

Job OpenBlas(std::string_view kernel, std::span<const Operand> operands) {
  const auto is_f32 = [](const Operand& x) { return x.data == nullptr || x.dtype == DType::kF32; };
  if (!std::ranges::all_of(operands, is_f32)) return {};
  const Operand& first = operands[0];
  if (kernel == "accumulate") return Axpy(1, operands[1], first);
  if (kernel == "axpy") return Axpy(first.scalar, operands[1], operands[2]);
  if (kernel == "row_sum") return Sums(first, 1, 1, operands[1]);
  if (kernel == "column_sum") return Sums(first, 0, 1, operands[1]);
  if (kernel == "mean") return Sums(first, 1, 1 / static_cast<float>(first.shape[1]), operands[1]);
  if (kernel == "sum") return Sum(Vectors(first, CanJoin(first)), operands[1]);
  if (kernel == "dot") {
    const Vectors x(first, CanJoin(first));
    const Vectors y(operands[1], CanJoin(first));
    return Total(x.count, operands[2],
                 [x, y](int64_t i) { return cblas_sdot(x.length, x[i], x.step, y[i], y.step); });
  }
  if (kernel == "norm") {  // Far faster than snrm2, but the squares may overflow.
    return [x = Vectors(first, false), y = static_cast<float*>(operands[1].data)] {
      for (int64_t i = 0; i < x.count; ++i) {
        y[i] = std::sqrt(cblas_sdot(x.length, x[i], x.step, x[i], x.step));
      }
    };
  }
  return {};
}

}  // namespace lanewise::peers
