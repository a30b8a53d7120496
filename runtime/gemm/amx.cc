#include "runtime/gemm/amx.h"

#include <algorithm>
#include <array>
#include <type_traits>

// clang-format off
#include "runtime/simd/config.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/gemm/amx.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
// clang-format on

// Its guard counts on being included for every target.
#include "runtime/gemm/vectors-inl.h"

#if HWY_TARGET == HWY_AVX3_ZEN4
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/gemm/amx_instructions.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {
namespace {

using amx::kRowBytes;
using amx::kSide;
static_assert(kSide == kAmxSide);

// The registers of sums come first, then two for A and two for B.
constexpr int kSumRegisters = 4;
constexpr int kPrefetchedSteps = 2;
// A strip of A that is no deeper leaves room in L1 to prefetch B.
constexpr int64_t kShallowWords = 128;

// Calls `body` with each index below kCount as a constant, as an instruction names its registers.
template <int kCount, class Body>
HWY_INLINE void Unrolled(const Body& body) {
  if constexpr (kCount > 0) {
    Unrolled<kCount - 1>(body);
    body(std::integral_constant<int, kCount - 1>());
  }
}

// Multiplies some rows of a band, kHigh squares high, in patches of as many sums as the registers
// hold. Vectors carry each patch's sums to C while the matrix unit works on the next.
template <DType kAType, DType kBType, int kPanelVectors, int kHigh>
class Strip {
 public:
  HWY_INLINE Strip(const BandArgs& args, int64_t row)
      : args_(args),
        a_(args.a + row * args.a_stride),
        c_(args.c + row * args.c_stride),
        rows_(std::min<int64_t>(args.rows - row, kHigh * kSide)),
        prefetches_((args.is_first && row == 0) || args.words <= kShallowWords) {}

  HWY_INLINE void Multiply() {
    for (int64_t column = 0; column < args_.columns; column += kColumns) {
      const int64_t count = std::min(args_.columns - column, kColumns);
      Unrolled<kColumns / kSide>([&](auto last) HWY_ATTR __attribute__((always_inline)) {
        if ((count - 1) / kSide == last) MultiplyPatch<last + 1>(column, count);
      });
    }
    Deliver(rows_);
  }

 private:
  static constexpr bool kIsFloat = kAType == DType::kBF16;
  static constexpr int64_t kPanelRowBytes = kPanelVectors * kRowBytes;
  // A step along K takes the depth of one square.
  static constexpr int64_t kStepBytes = kSide * kPanelRowBytes;
  static constexpr int64_t kColumns = std::min(kSumRegisters / kHigh, kPanelVectors) * kSide;
  static constexpr int64_t kSumsStride = kColumns / kSide * kRowBytes;
  using D = hn::ScalableTag<std::conditional_t<kIsFloat, float, int32_t>>;

  HWY_INLINE bool Rounds() const { return kIsFloat && args_.rounds; }

  HWY_INLINE const std::byte* ColumnOfB(int64_t column) const {
    const int64_t vector = column / kSide;
    return args_.b + vector / kPanelVectors * args_.panel_stride +
           vector % kPanelVectors * kRowBytes;
  }

  template <int kWide>
  HWY_INLINE void MultiplyPatch(int64_t column, int64_t columns) {
    const std::byte* a = a_;
    const std::byte* b = ColumnOfB(column);
    const int steps = static_cast<int>(args_.words + kSide - 1) / kSide;
    const int64_t last_words = args_.words % kSide;
    if (last_words != 0) CopyEndOfB(b + (steps - 1) * kStepBytes, last_words, kWide);
    const int rows_each_step = (kHigh * kSide + steps - 1) / steps;
    const int lead = std::min(steps, kPrefetchedSteps);
    uintptr_t ahead = reinterpret_cast<uintptr_t>(b) + lead * kStepBytes;
    const std::byte* next_b = ColumnOfB(column + kColumns < args_.columns ? column + kColumns : 0);

    Unrolled<kHigh * kWide>([](auto i) { amx::Zero<i>(); });
    for (int left = steps; left > 0; --left, a += kRowBytes, b += kStepBytes, ahead += kStepBytes) {
      if (left == 1 && last_words != 0) b = end_of_b_;
      if (left == lead) ahead = reinterpret_cast<uintptr_t>(next_b);
      Step<kWide>(a, b, ahead);
      Deliver(rows_each_step);
    }

    std::byte* c = c_ + column * (Rounds() ? 2 : 4);
    const bool goes_to_c =
        !args_.accumulate && !Rounds() && rows_ == kHigh * kSide && columns == kWide * kSide;
    std::byte* to = goes_to_c ? c : sums_;
    const int64_t stride = goes_to_c ? args_.c_stride : kSumsStride;
    Unrolled<kHigh * kWide>([&](auto i) HWY_ATTR __attribute__((always_inline)) {
      amx::Store<i>(to + i % kHigh * kSide * stride + i / kHigh * kRowBytes, stride);
    });
    if (!goes_to_c) waiting_ = {sums_, c, rows_, columns};
  }

  template <int kWide>
  HWY_INLINE void Step(const std::byte* a, const std::byte* b, uintptr_t ahead) const {
    const int64_t a_stride = args_.a_stride;
    const bool prefetches = prefetches_;
    Unrolled<kHigh * kWide>([&](auto i) HWY_ATTR __attribute__((always_inline)) {
      constexpr int kRow = i % kHigh, kColumn = i / kHigh;
      constexpr int kA = kSumRegisters + kRow, kB = kSumRegisters + 2 + kColumn % 2;
      if (kRow == 0) amx::LoadOnce<kB>(b + kColumn * kRowBytes, kPanelRowBytes);
      if (kColumn == 0) amx::Load<kA>(a + kRow * kSide * a_stride, a_stride);
      amx::MulAdd<kAType, kBType, i, kA, kB>();
      if (!prefetches) return;
      LANEWISE_UNROLLED for (int j = 0; j < kSide / kHigh; ++j) {
        const int line = i * kSide / kHigh + j;
        Prefetch(ahead + line / kWide * kPanelRowBytes + line % kWide * kRowBytes);
      }
    });
  }

  // A register takes a whole square, so B's last words are copied to where zeros follow them.
  HWY_INLINE void CopyEndOfB(const std::byte* b, int64_t words, int vectors) {
    const D d;
    for (int64_t word = 0; word < kSide; ++word) {
      for (int v = 0; v < vectors; ++v) {
        const int64_t at = word * kPanelRowBytes + v * kRowBytes;
        StoreWords(d, word < words ? LoadAnywhere(d, b + at) : hn::Zero(d), end_of_b_ + at);
      }
    }
  }

  // Moves up to `rows` rows of the waiting sums to C.
  HWY_INLINE void Deliver(int64_t rows) {
    const Waiting now = waiting_;
    rows = std::min(rows, now.rows);
    if (rows == 0) return;
    const int64_t c_stride = args_.c_stride;
    waiting_ = {now.sums + rows * kSumsStride, now.c + rows * c_stride, now.rows - rows,
                now.columns};
    const auto each_row = [&](const auto& move) HWY_ATTR __attribute__((always_inline)) {
      LANEWISE_ROLLED
      for (int64_t r = 0; r < rows; ++r) move(now.sums + r * kSumsStride, now.c + r * c_stride);
    };
    if (Rounds()) {
      each_row([&](auto* from, auto* to) HWY_ATTR { RoundRow(from, to, now.columns); });
    } else {
      each_row([&, accumulate = args_.accumulate](auto* from, auto* to) HWY_ATTR {
        LANEWISE_UNROLLED for (int j = 0; j < kColumns; j += kSide) {
          DepositFirst(D(), LoadAnywhere(D(), from + 4 * j), to + 4 * j, accumulate,
                       std::max<int64_t>(now.columns - j, 0));
        }
      });
    }
  }

  static HWY_INLINE void RoundRow(const std::byte* from, std::byte* to, int64_t columns) {
    const hn::ScalableTag<float> d;
    if constexpr (kColumns == kSide)
      return StoreRounded<true>(d, LoadAnywhere(d, from), to, columns);
    const hn::ScalableTag<uint16_t> bits;
    LANEWISE_UNROLLED for (int j = 0; j < kColumns; j += 2 * kSide) {
      const auto halves =
          hn::OrderedDemote2To(hn::ScalableTag<hwy::bfloat16_t>(), LoadAnywhere(d, from + 4 * j),
                               LoadAnywhere(d, from + 4 * j + kRowBytes));
      StoreFirst(bits, hn::BitCast(bits, halves), reinterpret_cast<uint16_t*>(to) + j,
                 std::max<int64_t>(columns - j, 0));
    }
  }

  // Sums that have left the registers but not yet reached C.
  struct Waiting {
    const std::byte* sums;
    std::byte* c;
    int64_t rows;
    int64_t columns;
  };

  const BandArgs& args_;
  const std::byte* a_;
  std::byte* c_;
  int64_t rows_;
  bool prefetches_;
  Waiting waiting_ = {};
  alignas(kCacheLine) std::byte sums_[kHigh * kSide * kSumsStride];
  alignas(kCacheLine) std::byte end_of_b_[kStepBytes];
};

template <DType kAType, DType kBType, int kPanelVectors>
void MultiplyBand(const BandArgs& args) {
  amx::Configure();
  int64_t row = 0;
  for (; row + kSide < args.rows; row += 2 * kSide) {
    Strip<kAType, kBType, kPanelVectors, 2>(args, row).Multiply();
  }
  if (row < args.rows) Strip<kAType, kBType, kPanelVectors, 1>(args, row).Multiply();
}

// Linux traps AMX until the process asks for it, and refuses if a signal stack is too small for it.
bool IsPermitted() {
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  static const bool kIsPermitted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return kIsPermitted;
}

// The words and the panels are those of the vector kernels, so their conversions serve.
template <DType kAType, DType kBType>
std::array<Kernels, 2> MakeKernels(const Target& target) {
  Kernels wide =
      FindKernels(target, kAType, kBType, kAType == DType::kBF16 ? DType::kF32 : DType::kI32);
  wide.b_element = kBType;  // AMX has every pair of signs.
  wide.amx_band = MultiplyBand<kAType, kBType, kMaxTileVectors>;
  for (auto* readers : {&wide.plain, &wide.grouped}) {
    for (Reader& reader : *readers) reader.stream_across = reader.stream_along = nullptr;
  }
  Kernels thin = wide;
  thin.tile_vectors = 1;
  thin.amx_band = MultiplyBand<kAType, kBType, 1>;
  return {thin, wide};
}

template <DType kAType, DType kBType>
const Kernels* KernelsOf(const Target& target, int64_t columns) {
  static const std::array<Kernels, 2> kKernels = MakeKernels<kAType, kBType>(target);
  return IsPermitted() ? &kKernels[columns > kSide ? 1 : 0] : nullptr;
}

const Kernels* ChooseKernels(const Target& target, DType a, DType b, int64_t columns) {
  using enum DType;
  if (a == kBF16 && b == kBF16) return KernelsOf<kBF16, kBF16>(target, columns);
  if (a == kU8 && b == kU8) return KernelsOf<kU8, kU8>(target, columns);
  if (a == kU8 && b == kI8) return KernelsOf<kU8, kI8>(target, columns);
  if (a == kI8 && b == kU8) return KernelsOf<kI8, kU8>(target, columns);
  if (a == kI8 && b == kI8) return KernelsOf<kI8, kI8>(target, columns);
  return nullptr;
}

}  // namespace
}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace lanewise::gemm::HWY_NAMESPACE {
namespace {

const Kernels* ChooseKernels(const Target&, DType, DType, int64_t) { return nullptr; }

}  // namespace
}  // namespace lanewise::gemm::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace lanewise::gemm {

HWY_EXPORT(ChooseKernels);

const Kernels* FindAmxKernels(const Target& target, DType a, DType b, int64_t columns) {
  if (!target.amx) return nullptr;
  return HWY_DISPATCH_TABLE(ChooseKernels)[target.index](target, a, b, columns);
}

}  // namespace lanewise::gemm
#endif
