#include "bench/gemm/peak.h"

// clang-format off
#include "runtime/simd/config.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/gemm/peak.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
// clang-format on

#include "runtime/gemm/arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {
namespace {

template <class Math>
double Run() {
  constexpr int kChains = 12;
  constexpr int kSteps = 20000;
  const typename Math::D d;
  using V = hn::Vec<decltype(d)>;
  volatile typename Math::Sum opaque = 1;
  const V b = hn::Set(d, opaque);
  LANEWISE_VECTOR_ARRAY(V, sums, kChains);
  LANEWISE_UNROLLED for (int i = 0; i < kChains; ++i) sums[i] = hn::Set(d, opaque);
  for (int step = 0; step < kSteps; ++step) {
    // Integer sums feed the multiplication too, lest the compiler share one product among them.
    constexpr bool kExact = std::is_integral_v<typename Math::Sum>;
    LANEWISE_UNROLLED for (int i = 0; i < kChains; ++i) {
      sums[i] = Math::MulAdd(kExact ? sums[i] : b, b, sums[i]);
    }
  }
  LANEWISE_UNROLLED for (int i = 0; i < kChains; ++i) opaque = hn::ReduceSum(d, sums[i]);
  return 2.0 * kChains * kSteps * Math::kGroup * static_cast<double>(hn::Lanes(d));
}

double RunFor(DType a) {
  if (a == DType::kF64) return Run<Plain<double>>();
#if HWY_NATIVE_DOT_BF16
  if (a == DType::kBF16) return Run<BF16Pairs>();
#endif
#if LANEWISE_BYTE_DOT
  if (SizeOf(a) == 1) return Run<ByteQuads<uint8_t>>();
#else
  if (SizeOf(a) == 1) return Run<WidenedBytes>();
#endif
  return Run<Plain<float>>();
}

}  // namespace
}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::gemm {

HWY_EXPORT(RunFor);

double RunArithmetic(const Target& target, DType a) {
  return HWY_DISPATCH_TABLE(RunFor)[target.index](a);
}

}  // namespace lanewise::gemm
#endif
