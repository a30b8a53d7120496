#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "bench/gemm/product.h"
#include "generated/kernels.h"
#include "runtime/packed.h"

namespace lanewise::gemm {
namespace {

void Require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class A, class B, class C>
std::function<void()> Bind(const Product& p, const lanewise::Options& options) {
  const View<const A> a(static_cast<const A*>(p.a), {p.m, p.k});
  const View<C> c(static_cast<C*>(p.c), {p.m, p.n});
  const auto* weights = static_cast<const B*>(p.b);
  const int64_t k_stride = p.weights == Weights::kNByK ? 1 : p.n;
  const int64_t n_stride = p.weights == Weights::kNByK ? p.k : 1;
  // matmul indexes B by (k, n), and the linear kernels by (n, k).
  View<const B> b = p.finish == Finish::kNone
                        ? View<const B>(weights, {p.k, p.n}, {k_stride, n_stride})
                        : View<const B>(weights, {p.n, p.k}, {n_stride, k_stride});
  Packed<B> packed;
  if (p.weights == Weights::kPacked) {
    Require(Pack(b, packed));
    b = packed;
  }
  if constexpr (std::is_same_v<A, float> || std::is_same_v<A, BF16>) {
    const View<const C> bias(static_cast<const C*>(p.bias), {p.n});
    if (p.finish == Finish::kGelu) {
      return [=, owner = packed] { Require(linear_gelu(a, b, bias, c, options)); };
    }
    if (p.finish == Finish::kSoftmax) {
      return [=, owner = packed] { Require(linear_softmax(a, b, bias, c, options)); };
    }
  }
  return [=, owner = packed] { Require(matmul(a, b, c, options)); };
}

}  // namespace

Contender LibraryKernel(const Product& p, std::string_view variant) {
  auto* bind = Bind<float, float, float>;
  if (p.a_type == DType::kF64) bind = Bind<double, double, double>;
  if (p.a_type == DType::kBF16) bind = Bind<BF16, BF16, BF16>;
  if (p.a_type == DType::kU8) bind = Bind<uint8_t, int8_t, int32_t>;
  if (p.a_type == DType::kI8) bind = Bind<int8_t, int8_t, int32_t>;
  return {std::string(variant.empty() ? "Lanewise" : variant), bind(p, {.variant = variant})};
}

}  // namespace lanewise::gemm
