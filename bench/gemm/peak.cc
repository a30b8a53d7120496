#include "bench/gemm/peak.h"

// clang-format off
#include "runtime/simd/config.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/gemm/peak.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
// clang-format on

#include "runtime/executor.h"
#include "runtime/gemm/amx.h"
#include "runtime/gemm/amx_instructions.h"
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

// Memory is fastest when it serves several distant runs at once.
void Read(const std::byte* data, int64_t bytes) {
  constexpr int kRuns = 8;
  const hn::ScalableTag<uint32_t> d;
  const int64_t step = LanesOf(d) * 4;
  const int64_t run_bytes = bytes / kRuns / step * step;
  auto bits = hn::Zero(d);
  for (int64_t i = 0; i < run_bytes; i += step) {
    auto some = hn::Zero(d);
    LANEWISE_UNROLLED for (int run = 0; run < kRuns; ++run) {
      some = hn::Or(some, LoadAnywhere(d, data + run * run_bytes + i));
    }
    bits = hn::Or(bits, some);
  }
  [[maybe_unused]] const volatile uint32_t used = hn::ReduceSum(d, bits);
}

}  // namespace
}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::gemm {

HWY_EXPORT(RunFor);
HWY_EXPORT(Read);

#if HWY_ARCH_X86
namespace {

template <DType kType>
double RunAmx() {
  constexpr int kSteps = 2000;
  amx::Configure();
  for (int step = 0; step < kSteps; ++step) {
    amx::MulAdd<kType, kType, 0, 4, 6>();
    amx::MulAdd<kType, kType, 1, 5, 6>();
    amx::MulAdd<kType, kType, 2, 4, 7>();
    amx::MulAdd<kType, kType, 3, 5, 7>();
  }
  return 2.0 * 4 * kSteps * amx::kSide * amx::kSide * amx::kRowBytes / SizeOf(kType);
}

}  // namespace
#endif

void ReadOnce(const Target& target, const void* data, int64_t bytes) {
  const int threads = bytes < (256 << 10) ? 1 : Threads();
  ParallelFor(DefaultExecutor(), threads, threads, [&](int /*worker*/, int64_t part) {
    const int64_t share = bytes / threads;
    HWY_DISPATCH_TABLE(Read)
    [target.index](static_cast<const std::byte*>(data) + part * share, share);
  });
}

double RunArithmetic(const Target& target, DType a) {
#if HWY_ARCH_X86
  if (FindAmxKernels(target, a, a, 0) != nullptr) {
    return a == DType::kBF16 ? RunAmx<DType::kBF16>() : RunAmx<DType::kI8>();
  }
#endif
  return HWY_DISPATCH_TABLE(RunFor)[target.index](a);
}

}  // namespace lanewise::gemm
#endif
