// The register tile: a grid of sums that stays in registers for a whole block of K.
#if defined(LANEWISE_RUNTIME_GEMM_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_GEMM_TILE_INL_H_
#undef LANEWISE_RUNTIME_GEMM_TILE_INL_H_
#else
#define LANEWISE_RUNTIME_GEMM_TILE_INL_H_
#endif

#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "runtime/gemm/kernels.h"
#include "runtime/gemm/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::gemm::HWY_NAMESPACE {

// What a tile does with B besides multiplying it. See Kernels.
enum class Mode : uint8_t { kPlain, kMasked, kCopying };

// See TileArgs. Each sum takes its words in order, whatever the tile's shape. A tile that is wider
// than a panel spans several.
template <class Math, int kRows, int kVectors, Mode kMode = Mode::kPlain>
void Tile(const TileArgs& args) {
  const typename Math::D d;
  using V = hn::Vec<decltype(d)>;
  constexpr int64_t kWordBytes = sizeof(typename Math::Sum);
  const int64_t vector_bytes = LanesOf(d) * kWordBytes;
  const bool rounds = Math::kRounds && args.rounds;
  const int64_t c_vector_bytes = rounds ? vector_bytes / 2 : vector_bytes;
  const int64_t a_stride = args.a_stride;
  const int64_t a_step = Math::kGroup == 1 ? args.a_step : kWordBytes;
  const int64_t b_stride = args.b_stride;
  const int64_t last_lanes = args.last_lanes;
  std::byte* b_copy = kMode == Mode::kCopying ? args.b_copy : nullptr;

  constexpr int kPanelVectors = HWY_MIN(kVectors, Math::kTileVectors);
  const int64_t panel_stride = args.panel_stride;

  for (int64_t panel = 0; panel < args.panels; panel += kVectors / kPanelVectors) {
    const std::byte* a = args.a;
    const std::byte* b = args.b + panel * panel_stride;
    std::byte* c = args.c + panel * kPanelVectors * c_vector_bytes;
    LANEWISE_VECTOR_ARRAY(V, sums, kRows * kVectors);
    LANEWISE_UNROLLED for (int i = 0; i < kRows * kVectors; ++i) sums[i] = InRegister(hn::Zero(d));
    if (Math::kGroup == 4 && args.row_offsets != nullptr) {
      LANEWISE_UNROLLED for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i] = BroadcastWord(d, args.row_offsets + i / kVectors * kWordBytes);
      }
    }

    for (int64_t left = args.words, row = 0; left > 0; left -= Lookahead::kInterval, ++row) {
      args.lookahead->Advance();
      if (row < kRows) {
        LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) {
          __builtin_prefetch(c + row * args.c_stride + v * c_vector_bytes, 1, 3);
        }
      }
      if (kRows == Math::kTileRows && kVectors == Math::kTileVectors &&
          panel == args.panels - 1) {  // The next strip of A.
        LANEWISE_UNROLLED for (int r = kRows; r < 2 * kRows; ++r) {
          Prefetch(reinterpret_cast<uintptr_t>(a) + r * a_stride);
        }
      }
      int64_t words = HWY_MIN(left, Lookahead::kInterval);
      LANEWISE_ROLLED
      do {
        LANEWISE_VECTOR_ARRAY(V, b_row, kVectors);
        LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) {
          const int64_t offset =
              v / kPanelVectors * panel_stride + v % kPanelVectors * vector_bytes;
          b_row[v] =
              InRegister(kMode == Mode::kMasked && v == kVectors - 1
                             ? LoadAnywhere<kMode == Mode::kMasked>(d, b + offset, last_lanes)
                             : LoadAnywhere(d, b + offset));
          if constexpr (kMode == Mode::kCopying) {
            StoreWords(d, b_row[v], b_copy);
            b_copy += vector_bytes;
          }
        }
        LANEWISE_UNROLLED for (int r = 0; r < kRows; ++r) {
          const V word = BroadcastWord(d, a + r * a_stride);
          LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) {
            sums[r * kVectors + v] = Math::MulAdd(word, b_row[v], sums[r * kVectors + v]);
          }
        }
        a += a_step;
        // Or clang would reach it from the last row, in one long chain of additions.
        asm("" : "+r"(a));
        b += b_stride;
      } while (--words != 0);
    }

    const int64_t c_stride = args.c_stride;
    if constexpr (Math::kRounds) {
      if (rounds) {
        LANEWISE_UNROLLED for (int r = 0; r < kRows; ++r, c += c_stride) {
          LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) {
            if (v < kVectors - 1 || HWY_LIKELY(last_lanes == LanesOf(d))) {
              StoreRounded<false>(d, sums[r * kVectors + v], c + v * c_vector_bytes, 0);
            } else {
              StoreRounded<true>(d, sums[r * kVectors + v], c + v * c_vector_bytes, last_lanes);
            }
          }
        }
        continue;
      }
    }
    const bool accumulate = args.accumulate;
    LANEWISE_UNROLLED for (int r = 0; r < kRows; ++r, c += c_stride) {
      LANEWISE_UNROLLED for (int v = 0; v < kVectors; ++v) {
        if (v < kVectors - 1 || HWY_LIKELY(last_lanes == LanesOf(d))) {
          Deposit(d, sums[r * kVectors + v], c + v * vector_bytes, accumulate);
        } else {
          DepositFirst(d, sums[r * kVectors + v], c + v * vector_bytes, accumulate, last_lanes);
        }
      }
    }
  }
}

// A tile of so few rows that one panel's sums would wait for each other takes two panels at a time.
template <class Math, int kRows>
void LowTile(const TileArgs& args) {
  constexpr int kVectors = Math::kTileVectors;
  if (args.panels < 2) return Tile<Math, kRows, kVectors>(args);
  TileArgs part = args;
  part.panels = args.panels & ~1;
  Tile<Math, kRows, 2 * kVectors>(part);
  if (part.panels == args.panels) return;
  const int64_t sum_bytes = Math::kRounds && args.rounds ? 2 : Math::kWordBytes;
  part.b += part.panels * args.panel_stride;
  part.c += part.panels * kVectors * LanesOf(typename Math::D()) * sum_bytes;
  part.panels = 1;
  Tile<Math, kRows, kVectors>(part);
}

// See Kernels::deep_tiles. The blocks' sums hide each other's latency, and join C in order.
template <class Math, int kRows>
void DeepTile(const TileArgs& args) {
  const typename Math::D d;
  using V = hn::Vec<decltype(d)>;
  const int64_t a_block = args.words * args.a_step;
  const int64_t b_block = args.words * args.b_stride;
  LANEWISE_VECTOR_ARRAY(V, sums, kDeepBlocks * kRows);
  LANEWISE_UNROLLED for (int i = 0; i < kDeepBlocks * kRows; ++i) sums[i] = InRegister(hn::Zero(d));
  HWY_UNROLL(1)
  for (int64_t i = 0; i < args.words; ++i) {
    LANEWISE_UNROLLED for (int block = 0; block < kDeepBlocks; ++block) {
      const std::byte* a = args.a + i * args.a_step + block * a_block;
      const std::byte* b = args.b + i * args.b_stride + block * b_block;
      const V b_row = LoadAnywhere<kHasMaskedLoads>(d, b, args.last_lanes);
      LANEWISE_UNROLLED for (int r = 0; r < kRows; ++r) {
        const V word = BroadcastWord(d, a + r * args.a_stride);
        sums[block * kRows + r] = Math::MulAdd(word, b_row, sums[block * kRows + r]);
      }
    }
  }
  LANEWISE_UNROLLED for (int i = 0; i < kDeepBlocks * kRows; ++i) {
    DepositFirst(d, sums[i], args.c + i % kRows * args.c_stride, args.accumulate || i >= kRows,
                 args.last_lanes);
  }
}

// See Kernels::add_row_sums. Sums may wrap on the way, and end right.
template <class Math>
void AddRowSums(const std::byte* a, int64_t a_stride, int64_t rows, int64_t words, int32_t factor,
                std::byte* c, int64_t c_stride, int64_t columns) {
  const typename Math::D d;
  const int64_t lanes = LanesOf(d);
  const auto ones = hn::Set(d, 0x01010101);
  for (int64_t r = 0; r < rows; ++r, a += a_stride, c += c_stride) {
    auto sum = hn::Zero(d);
    int64_t i = 0;
    for (; i + lanes <= words; i += lanes) {
      sum = hn::Add(sum, Math::MulAdd(LoadAnywhere(d, a + 4 * i), ones, hn::Zero(d)));
    }
    sum = Math::MulAdd(LoadAnywhere<true>(d, a + 4 * i, words - i), ones, sum);
    const auto offset = hn::Mul(hn::SumOfLanes(d, sum), hn::Set(d, factor));
    for (i = 0; i + lanes <= columns; i += lanes) Deposit(d, offset, c + 4 * i, true);
    const hn::CappedTag<int32_t, 1> one;
    HWY_UNROLL(1)
    for (; i < columns; ++i) Deposit(one, hn::Set(one, hn::GetLane(offset)), c + 4 * i, true);
  }
}

}  // namespace lanewise::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
