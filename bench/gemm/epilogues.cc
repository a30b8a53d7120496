#include "bench/gemm/epilogues.h"

#include <cmath>

// clang-format off
#include "runtime/simd/config.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/gemm/epilogues.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
// clang-format on

#include "runtime/simd/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void GeluRow(float* sums, int64_t count, float* to) {
  const hn::ScalableTag<float> d;
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    const auto x = hn::LoadU(d, sums + i);
    hn::StoreU(hn::Mul(x, math::NormalCdf(d, x)), d, to + i);
  }
}

void SoftmaxRow(float* sums, int64_t count, float* to) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  auto most = hn::Set(d, -INFINITY);
  for (int64_t i = 0; i < count; i += lanes) most = hn::Max(most, hn::LoadU(d, sums + i));
  most = hn::MaxOfLanes(d, most);
  auto total = hn::Zero(d);
  for (int64_t i = 0; i < count; i += lanes) {
    const auto e = math::ExpNonPositive(d, hn::Sub(hn::LoadU(d, sums + i), most));
    hn::StoreU(e, d, sums + i);
    total = hn::Add(total, e);
  }
  const auto scale = hn::Set(d, 1 / hn::ReduceSum(d, total));
  for (int64_t i = 0; i < count; i += lanes) {
    hn::StoreU(hn::Mul(hn::LoadU(d, sums + i), scale), d, to + i);
  }
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(GeluRow);
HWY_EXPORT(SoftmaxRow);

namespace gemm {
namespace {

void ForEachRow(void (*finish)(float*, int64_t, float*), const Block& block, float* c, int64_t n) {
  for (int64_t r = 0; r < block.rows; ++r) {
    finish(reinterpret_cast<float*>(block.sums + r * block.row_stride), block.columns,
           c + (block.first_row + r) * n + block.first_column);
  }
}

}  // namespace

void Gelu(const Target& target, const Block& block, float* c, int64_t n) {
  ForEachRow(HWY_DISPATCH_TABLE(GeluRow)[target.index], block, c, n);
}

void Softmax(const Target& target, const Block& block, float* c, int64_t n) {
  ForEachRow(HWY_DISPATCH_TABLE(SoftmaxRow)[target.index], block, c, n);
}

}  // namespace gemm
}  // namespace lanewise
#endif
