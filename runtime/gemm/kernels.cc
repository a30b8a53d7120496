// Compiles the kernels for every target, and lists them in tables.
#include "runtime/gemm/kernels.h"

#include <cstdint>
#include <type_traits>

// clang-format off
#include "runtime/simd/config.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/gemm/kernels.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
// clang-format on

#include "runtime/gemm/arithmetic-inl.h"
#include "runtime/gemm/dots-inl.h"
#include "runtime/gemm/read-inl.h"
#include "runtime/gemm/stream-inl.h"
#include "runtime/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {
namespace {

template <class T>
constexpr DType DTypeOfLane() {
  if constexpr (std::is_same_v<T, hwy::bfloat16_t>) {
    return DType::kBF16;
  } else if constexpr (std::is_same_v<T, hwy::float16_t>) {
    return DType::kF16;
  } else {
    return DTypeOf(T{});
  }
}

template <class Math, int kRows = 1, int kVectors = 1>
void AddTiles(Kernels& kernels) {
  // No caller's array holds words of several elements.
  constexpr bool kMeetsArrays = Math::kGroup == 1;
  kernels.tiles[kRows - 1][kVectors - 1] = Tile<Math, kRows, kVectors>;
  if constexpr (kVectors == Math::kTileVectors && kRows * kVectors <= 4 && !Math::kEmulated) {
    kernels.tiles[kRows - 1][kVectors - 1] = LowTile<Math, kRows>;
  }
  if constexpr (kMeetsArrays && kHasMaskedLoads) {
    kernels.masked_tiles[kRows - 1][kVectors - 1] = Tile<Math, kRows, kVectors, Mode::kMasked>;
  }
  if constexpr (kRows < (kVectors == 1 ? Math::kThinTileRows : Math::kTileRows)) {
    AddTiles<Math, kRows + 1, kVectors>(kernels);
  } else if constexpr (kVectors < Math::kTileVectors) {
    AddTiles<Math, 1, kVectors + 1>(kernels);
  } else if constexpr (kMeetsArrays) {
    kernels.copying_tile = Tile<Math, kRows, kVectors, Mode::kCopying>;
  }
}

template <class Math, class From>
void AddReaders(Kernels& kernels) {
  constexpr auto kIndex = static_cast<size_t>(DTypeOfLane<From>());
  // Bytes that stay bytes are only moved, so one reader serves both signs.
  using Raw = std::conditional_t<Math::kGroup == 4, uint8_t, From>;
  using R = Read<Math, Raw>;
  kernels.plain[kIndex] = {ConvertAcross<R>, StreamAcross<R>, ConvertAlong<R>, StreamAlong<R>};

  // Pack groups the types that this target has a dot instruction for.
  if constexpr ((HWY_NATIVE_DOT_BF16 && std::is_same_v<From, hwy::bfloat16_t>) ||
                (LANEWISE_BYTE_DOT && sizeof(From) == 1)) {
    using Grouped = Read<Math, Raw, 4 / sizeof(From)>;
    kernels.grouped[kIndex] = {ConvertAcross<Grouped>, StreamAcross<Grouped>, nullptr, nullptr};
  }
}

template <class Math, class... From>
HWY_NOINLINE Kernels MakeKernels() {
  using Sum = typename Math::Sum;
  Kernels kernels = {};
  kernels.a_element = DTypeOfLane<typename Math::AElement>();
  kernels.b_element = DTypeOfLane<typename Math::BElement>();
  kernels.group = Math::kGroup;
  kernels.word_bytes = sizeof(Sum);
  kernels.tile_rows = Math::kTileRows;
  kernels.tile_vectors = Math::kTileVectors;
  kernels.thin_tile_rows = Math::kThinTileRows;
  kernels.rounds = Math::kRounds;
  kernels.has_masks = kHasMaskedLoads;
  kernels.lanes = LanesOf(typename Math::D());
  kernels.transpose = Transpose<hwy::MakeUnsigned<Sum>>;
  if constexpr (Math::kGroup == 4) kernels.add_row_sums = AddRowSums<Math>;
  if constexpr (Math::kGroup == 1) kernels.deep_tiles = {DeepTile<Math, 1>, DeepTile<Math, 2>};
  AddTiles<Math>(kernels);
  (AddReaders<Math, From>(kernels), ...);
  return kernels;
}

// The kernels of the arithmetic Math, with vector code to read each of the types From.
template <class Math, class... From>
const Kernels* KernelsOf() {
  static const Kernels kKernels = MakeKernels<Math, From...>();
  return &kKernels;
}

const Kernels* ChooseKernels([[maybe_unused]] DType a, [[maybe_unused]] DType b, DType sum) {
  if (sum == DType::kF32) {
#if HWY_NATIVE_DOT_BF16
    if (a == DType::kBF16 && b == DType::kBF16) return KernelsOf<BF16Pairs, hwy::bfloat16_t>();
#endif
    return KernelsOf<Plain<float>, float, hwy::float16_t, hwy::bfloat16_t, int8_t, uint8_t>();
  }
  if (sum == DType::kF64) return KernelsOf<Plain<double>, double, float>();
  if (sum == DType::kI64) return KernelsOf<Plain<int64_t>, int64_t>();
#if LANEWISE_BYTE_DOT
  if (a == DType::kU8) return KernelsOf<ByteQuads<uint8_t>, int8_t, uint8_t>();
  return KernelsOf<ByteQuads<int8_t>, int8_t, uint8_t>();
#else
  return KernelsOf<WidenedBytes, int8_t, uint8_t>();
#endif
}

}  // namespace
}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::gemm {

HWY_EXPORT(ChooseKernels);

const Kernels& FindKernels(const Target& target, DType a, DType b, DType sum) {
  return *HWY_DISPATCH_TABLE(ChooseKernels)[target.index](a, b, sum);
}

}  // namespace lanewise::gemm
#endif
