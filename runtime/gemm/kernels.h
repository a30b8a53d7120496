// The per-target routines that the drivers call. Internal to the engine.
//
// They work on "words": a word is as wide as a sum, and holds the `group` successive elements of a
// line that one instruction multiplies and adds into it (one f32, two bf16, four bytes).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/dtype.h"
#include "runtime/target.h"

namespace lanewise::gemm {

inline constexpr int kMaxTileRows = 12;
inline constexpr int kMaxTileVectors = 4;
inline constexpr int64_t kCacheLine = 64;
// RISC-V loads a word that may be misaligned a byte at a time, so there A is always copied first.
#ifdef __riscv
inline constexpr bool kNeedsAlignedA = true;
#else
inline constexpr bool kNeedsAlignedA = false;
#endif
// The depth of the patch of B that streaming holds in registers.
inline constexpr int kSweepWords = 4;
// The blocks of K that a deep tile takes at once.
inline constexpr int kDeepBlocks = 4;
// AMX multiplies squares of so many words by as many.
inline constexpr int kAmxSide = 16;
// The fewest columns for which streaming gains by copying A, aligned and spread over the cache.
inline constexpr int64_t kColumnsToCopyA = 33;

// Takes an integer, as the address may lie outside every array. L2 would be near enough, but Zen 5
// fetches from memory a fifth faster when asked for L1.
[[gnu::always_inline]] inline void Prefetch(uintptr_t address) {
#ifdef __x86_64__
  constexpr int kLocality = 3;
#else
  constexpr int kLocality = 2;
#endif
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kLocality);
}

// Memory that will soon be needed: `runs` runs of `run_lines` cache lines each. Kernels fetch it a
// little at a time, so that the wait hides behind their arithmetic.
struct Lookahead {
  static constexpr int64_t kInterval = 16;  // The words that a tile multiplies between advances.

  uintptr_t next = 0;
  int64_t step = kCacheLine;  // Bytes from one line of a run to the next.
  int64_t stride = 0;         // Bytes from the start of one run to the next.
  int64_t run_lines = 0;
  int64_t runs = 0;
  int64_t lines_each_time = 0;
  int64_t line = 0;

  [[gnu::always_inline]] void Advance() {
    for (int64_t i = lines_each_time; i > 0; --i) {
      Prefetch(next);
      next += step;
      if (++line < run_lines) continue;
      line = 0;
      next += stride - run_lines * step;
      if (--runs == 0) i = lines_each_time = 0;
    }
  }
};

// All strides below are in bytes.

// C = A B, or C += A B, for one strip of rows and `panels` panels of B.
struct TileArgs {
  const std::byte* a;  // Rows of words.
  int64_t a_stride;
  int64_t a_step;      // From one word of a row to the next.
  const std::byte* b;  // Whole vectors of words, except for a masked tile.
  int64_t b_stride;
  int64_t panel_stride;
  int64_t panels;
  int64_t words;
  std::byte* c;
  int64_t c_stride;
  int64_t last_lanes;  // The columns of C in the last vector: all, if there are several panels.
  bool accumulate;
  bool rounds;                   // C is bf16. Needs Kernels::rounds, and excludes `accumulate`.
  const std::byte* row_offsets;  // If set, the sums of bytes start from one of these for each row.
  Lookahead* lookahead;
  std::byte* b_copy;  // Where Kernels::copying_tile leaves B, as consecutive panels.
};

// The same for AMX, which takes any rows and columns at once.
struct BandArgs {
  const std::byte* a;  // Whole squares are read, and their words past `words` must be zero.
  int64_t a_stride;
  int64_t rows;
  const std::byte* b;  // Panels.
  int64_t panel_stride;
  int64_t columns;
  int64_t words;
  std::byte* c;
  int64_t c_stride;
  bool accumulate;
  bool rounds;
  bool is_first;  // No band has read this B yet, so it may be far away.
};

// Turns `depth` elements of each of `lines` lines into words.
struct ConvertArgs {
  const std::byte* from;
  int64_t from_stride;  // Whichever stride is not the unit one.
  int64_t lines;
  int64_t depth;
  std::byte* to;
  int64_t to_stride;
  int64_t to_panel_stride;
  bool flip;  // Toggle each byte's top bit, to trade u8 for i8 or back.
};

// C = A B, or C += A B, with B read where it lies.
struct StreamArgs {
  const std::byte* a;  // Rows of adjacent words.
  int64_t a_stride;
  int64_t rows;
  const std::byte* b;
  int64_t b_stride;  // Whichever stride is not the unit one.
  int64_t depth;
  int64_t columns;
  bool prefetch;
  bool flip;
  // Aligned space for `rows` by `columns` sums, in whole panels. For stream_along, room for `rows`
  // rows of one panel and of A instead.
  std::byte* partial;
  std::byte* c;
  int64_t c_stride;
  bool accumulate;
};

// The routines for one element type and layout of an operand. Null where there is no vector code.
struct Reader {
  // For adjacent lines. Writes panels, with a word of every line in each row, padded to a vector.
  void (*convert_across)(const ConvertArgs&);
  void (*stream_across)(const StreamArgs&);
  // For contiguous lines. Writes a row of words for each line, padded with zeros to a vector.
  void (*convert_along)(const ConvertArgs&);
  void (*stream_along)(const StreamArgs&);
};

// Everything for one kind of arithmetic on one target.
struct Kernels {
  DType a_element;  // The types inside a word.
  DType b_element;
  int group;
  int word_bytes;
  int tile_rows;
  int tile_vectors;
  int thin_tile_rows;  // Tiles of one vector are taller, to hide the multiplication's latency.

  bool rounds;  // The tiles can store their sums as bf16.

  int64_t lanes;  // Words in a vector.

  // Indexed by rows - 1 and vectors - 1.
  using Tiles = std::array<std::array<void (*)(const TileArgs&), kMaxTileVectors>, kMaxTileRows>;
  Tiles tiles;
  Tiles masked_tiles;  // These read no more columns of B than they write. Null without masks.
  bool has_masks;      // Whether loading part of a vector is cheap.
  // The largest tile, which also packs B as it reads it.
  void (*copying_tile)(const TileArgs&);

  // For one or two rows by one vector, over kDeepBlocks successive blocks of `words`. They read B
  // as masked tiles do, if there are any. Null where a word has several elements.
  std::array<void (*)(const TileArgs&), 2> deep_tiles;

  // If set, it runs instead of the tiles, and nothing streams.
  void (*amx_band)(const BandArgs&);

  // Indexed by DType: for plain elements, and for those that Pack has grouped into 4 bytes.
  std::array<Reader, kDTypeCount> plain;
  std::array<Reader, kDTypeCount> grouped;

  // Writes word j of row i of `from` as word i of row j of `to`.
  void (*transpose)(const std::byte* from, int64_t from_stride, int64_t rows, int64_t columns,
                    std::byte* to, int64_t to_stride);

  // Adds `factor` times the sum of each row of A to that row of C, which undoes a flip of B.
  void (*add_row_sums)(const std::byte* a, int64_t a_stride, int64_t rows, int64_t words,
                       int32_t factor, std::byte* c, int64_t c_stride, int64_t columns);

  bool is_amx() const { return amx_band != nullptr; }
  int64_t panel_columns() const { return lanes * tile_vectors; }
  int64_t panel_row_bytes() const { return panel_columns() * word_bytes; }
  // `group`, `lanes` and `tile_vectors` are powers of two.
  int64_t Words(int64_t depth) const { return (depth + group - 1) >> __builtin_ctz(group); }
  int64_t Vectors(int64_t words) const { return (words + lanes - 1) >> __builtin_ctzll(lanes); }
  int64_t PanelCount(int64_t columns) const {
    return (Vectors(columns) + tile_vectors - 1) >> __builtin_ctz(tile_vectors);
  }
  // Whether no panel of these kernels straddles two that are `lines` wide, a power of two or 0.
  bool FitsPanels(int64_t lines) const { return lines == 0 || lines >= panel_columns(); }
  // Whether elements of `dtype` must be flipped to suit the 8-bit dot instruction's B side.
  bool Flips(DType dtype) const { return group == 4 && dtype != b_element; }
};

const Kernels& FindKernels(const Target& target, DType a, DType b, DType sum);

}  // namespace lanewise::gemm
