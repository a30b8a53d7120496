// Operands between guard pages, and a way to run a product that checks the engine's promises.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

#include "harness/placement.h"
#include "runtime/gemm/gemm.h"

namespace lanewise::gemm {

// Bytes that touch a protected page at their end, or else at their start.
class GuardedBytes {
 public:
  GuardedBytes(int64_t size, bool at_end) {
    if (!pages_.Reserve(size + 1).ok()) std::abort();
    data_ = (at_end ? pages_.bytes().last(size) : pages_.bytes()).data();
    std::memset(data_, 0xFF, size);  // NaN, in every float type.
  }

  std::byte* data() const { return data_; }

 private:
  harness::GuardedPages pages_;
  std::byte* data_;
};

enum class Order : uint8_t {
  kRows,
  kColumns,
  kMisalignedRows,
  kMisalignedColumns,
  kReversedRows,
  kReversedAndSpaced,
  kRepeatedRow,
};
inline constexpr int kOrderCount = 7;

// A matrix, and its values as the reference reads them.
class Matrix {
 public:
  Matrix(DType dtype, int64_t rows, int64_t columns, Order order = Order::kRows, bool at_end = true)
      : rows_(rows),
        columns_(columns),
        layout_(LayoutOf(dtype, order)),
        memory_(rows * columns == 0
                    ? 0
                    : (rows - 1) * std::abs(layout_.row_stride) +
                          (columns - 1) * std::abs(layout_.column_stride) + SizeOf(dtype),
                at_end),
        values_(rows * columns) {
    if (values_.empty()) return;
    data_ = memory_.data() - std::min<int64_t>((rows - 1) * layout_.row_stride, 0) -
            std::min<int64_t>((columns - 1) * layout_.column_stride, 0);
  }

  // Sets element (i, j) to value(i, j), which its type must hold. In f16, that is 0 or normal.
  template <class Value>
  Matrix& Fill(Value value) {
    VisitType(layout_.dtype, [&]<class T>(T element) {
      for (int64_t i = 0; i < rows_; ++i) {
        for (int64_t j = 0; j < columns_; ++j) {
          const double x = layout_.row_stride == 0 && i > 0 ? at(0, j) : value(i, j);
          values_[i * columns_ + j] = x;
          const auto bits = std::bit_cast<uint32_t>(static_cast<float>(x));
          if constexpr (std::is_same_v<T, BF16>) {
            element.bits = bits >> 16;
          } else if constexpr (std::is_same_v<T, F16>) {
            element.bits = x == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits << 1 >> 14) - (112 << 10));
          } else {
            element = static_cast<T>(x);
          }
          std::memcpy(data_ + i * layout_.row_stride + j * layout_.column_stride, &element,
                      sizeof(T));
        }
      }
    });
    return *this;
  }

  // Integers, over all the range of a byte, and small enough that f32 sums of them are exact.
  Matrix& FillWithIntegers(uint32_t seed) {
    const DType t = layout_.dtype;
    const int range = t == DType::kBool ? 2 : SizeOf(t) == 1 ? 256 : 31;
    const int low = t == DType::kBool || t == DType::kU8 || t == DType::kU16 ? 0 : -range / 2;
    return Fill([&](int64_t, int64_t) { return low + static_cast<int>(Next(seed) % range); });
  }

  // Values of 8 bits and many scales, so that the order of a sum shows in its rounding.
  Matrix& FillWithFractions(uint32_t seed) {
    return Fill([&](int64_t, int64_t) {
      const double numerator = static_cast<int>(Next(seed) % 255) - 127;
      return numerator / (1 << Next(seed) % 14);
    });
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  const Layout& layout() const { return layout_; }
  const std::byte* data() const { return data_; }
  double at(int64_t i, int64_t j) const { return values_[i * columns_ + j]; }

 private:
  static uint32_t Next(uint32_t& state) { return (state = state * 1664525 + 1013904223) >> 12; }

  Layout LayoutOf(DType dtype, Order order) const {
    const int64_t size = SizeOf(dtype);
    // clang-format off
    switch (order) {
      case Order::kRows: return {dtype, columns_ * size, size};
      case Order::kColumns: return {dtype, size, rows_ * size};
      case Order::kMisalignedRows: return {dtype, columns_ * size + 3, size};
      case Order::kMisalignedColumns: return {dtype, size, rows_ * size + 5};
      case Order::kReversedRows: return {dtype, -columns_ * size, size};
      case Order::kReversedAndSpaced: return {dtype, -2 * columns_ * size, -2 * size};
      case Order::kRepeatedRow: break;
    }
    // clang-format on
    return {dtype, 0, size};
  }

  int64_t rows_;
  int64_t columns_;
  Layout layout_;
  GuardedBytes memory_;
  std::byte* data_ = nullptr;
  std::vector<double> values_;
};

// Claims several threads and runs their tasks backwards on one, so that results are repeatable.
class PretendThreads : public Executor {
 public:
  explicit PretendThreads(int threads) : threads_(threads) {}
  int Concurrency() const override { return threads_; }
  void Run(int count, FunctionRef<void(int)> task) override {
    while (count > 0) task(--count);
  }

 private:
  int threads_;
};

inline Problem ProblemOf(const Matrix& a, const Matrix& b, Delivery delivery = Delivery::kBlocks) {
  return {.m = a.rows(),
          .n = b.columns(),
          .k = a.columns(),
          .a = a.layout(),
          .b = b.layout(),
          .delivery = delivery};
}

inline std::vector<double> Reference(const Matrix& a, const Matrix& b) {
  std::vector<double> c(a.rows() * b.columns());
  for (int64_t i = 0; i < a.rows(); ++i) {
    for (int64_t j = 0; j < b.columns(); ++j) {
      double sum = 0;
      for (int64_t k = 0; k < a.columns(); ++k) sum += a.at(i, k) * b.at(k, j);
      c[i * b.columns() + j] = sum;
    }
  }
  return c;
}

// Returns the sums of all batches, having checked that each was delivered once, in a block within
// the announced bounds. A direct output starts as NaN and ends at a guard page.
std::vector<double> Multiply(Problem problem, const Target& target, const Options& options,
                             Locate locate);

inline std::vector<double> Multiply(const Problem& problem, const Target& target,
                                    const Options& options, const Matrix& a, const Matrix& b) {
  return Multiply(problem, target, options, [&](int64_t) { return Operands{a.data(), b.data()}; });
}

}  // namespace lanewise::gemm
