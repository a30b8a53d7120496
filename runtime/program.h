// The contract between generated code and the driver that runs it.
//
// A program is a list of stages. A stage splits its axes into outer ones, whose every position is
// a "row", and inner ones, which it may reduce over. The driver cuts the rows into tiles that fit
// in cache and takes each tile through the stage's steps: passes over its elements and, between
// them, row steps that compute one value for each row. Steps see only unit-stride memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/dtype.h"
#include "runtime/kernel.h"

namespace lanewise {

// dsl/plan.py refuses kernels that pass these.
inline constexpr int kMaxArraySlots = 128;
inline constexpr int kMaxSlots = 1024;
inline constexpr int kMaxUniforms = 1024;
inline constexpr int kMaxTemporaries = 128;

// One value of any value type.
class Uniform {
 public:
  Uniform() = default;
  template <class T>
  explicit Uniform(T value) {
    std::memcpy(bytes_.data(), &value, sizeof(T));
  }

  template <class T>
  T as() const {
    T value;
    std::memcpy(&value, bytes_.data(), sizeof(T));
    return value;
  }

 private:
  alignas(8) std::array<std::byte, 8> bytes_;
};

// Where a slot's part of a tile is.
struct Operand {
  std::byte* data;
  int64_t stride;  // Bytes from one line to the next.
  int64_t ahead;   // How many bytes ahead to prefetch; 0 if that is no use.
  bool streams;    // An output too large for any cache, so stores should bypass them.
};

// An array's short lines in a tile, among which the hardware's prefetchers would lose their way.
struct Lead {
  const std::byte* data;
  int64_t stride;
  int64_t line_bytes;
  int64_t ahead;  // As in Operand.
};

// Few enough streams for prefetchers and cache sets, and enough to spread the cost of partials.
inline constexpr int kSweepLines = 8;

// `lines` runs of `width` adjacent elements. Walking along, a line is a piece of one row; walking
// across, it has one element of each row. A row step gets one line, of one value for each row.
struct Tile {
  int64_t lines;
  int64_t width;
  const Operand* slots;
  const Uniform* uniforms;
  bool in_place = true;     // If not, no output is also read, so an element may be computed twice.
  bool is_one_row = false;  // The lines read the same row values, though each leaves its own folds.
  uint8_t repeated = 0;     // Walking across, the groups whose lines are one element for all rows.
  int sweep = kSweepLines;  // Walking across, the lines that each vector of rows takes at a time.
  std::span<const Lead> leads = {};  // Walking along, a pass prefetches these a line at a time.
};

using SlotId = uint16_t;

enum class Home : uint8_t {
  kArray,        // `id` counts the kernel's parameters, then the program's temporaries.
  kSharedTotal,  // An f64 array, likewise, that what is written gets added to atomically.
  kIndex,        // The positions along axis `id`, as i64 or i32.
  kLookup,       // What lookup `id` reads. Of kElements, the operand lists each line's address.
  kSums,         // A block of the stage's matrix product.
  kFactor,       // An array that only the product reads.
  kScratch,      // A row value, or elements needed only until their pass ends.
  kKept,         // Elements that a later pass reads.
  kFold,         // A row value that a fold makes.
  kExactSum,     // The same, but an ExactSum for each row, whatever `dtype` says.
};

enum class Extent : uint8_t {
  kElements,  // A value for each element.
  kColumns,   // The same elements in every row.
  kRows,      // A value for each row.
};

struct Slot {
  Home home;
  Extent extent;
  DType dtype;
  uint8_t id = 0;
  bool read = false;  // Like `written` and `positions`, set only in slots that stand for arrays.
  bool written = false;
  SlotId positions = 0;  // For a lookup, the slot of its integer input.
  uint8_t group = 0;     // A bit of Tile::repeated, for inputs that lack the same outer axes.
};

enum class Reducer : uint8_t {
  kSum,
  kMax,
  kMin,
  kSmallSum,  // `partial` is an i32 sum of values within 2^17; `result` is i64.
  kArgMax,    // `partial` is the extreme of the elements in `source`; `result` is its position.
  kArgMin,
  kExactSum,  // Of the elements in `source`.
};

// A reduction in a pass. The pass leaves each row's `partial` for one chunk; the driver combines
// the chunks into `result`, which is the same slot unless the reducer says otherwise.
struct Fold {
  Reducer reducer;
  SlotId partial;
  SlotId result;
  SlotId source = 0;
};

struct Step {
  int function;  // Index into Code::steps.
  bool is_pass = false;
  bool keeps = false;                   // Writes a kept slot.
  bool uses_kept = false;               // Reads one.
  std::span<const SlotId> reads = {};   // Only slots that stand for arrays, here and in `writes`.
  std::span<const SlotId> writes = {};  // Only a stage's last pass and last row step have any.
  std::span<const Fold> folds = {};
};

// A matrix product. Its stage has one inner axis, which `b` has and `a` lacks.
struct Product {
  SlotId a;
  SlotId b;
  SlotId sums;
  std::span<const Axis> depth;  // The summed axes.
  int plain_output = -1;        // A slot, if the stage only stores the sums there.
};

// A last step that only copies a fold's result or a lookup, which the driver may make in place.
struct SlotCopy {
  SlotId from;
  SlotId to;
};

struct Stage {
  std::span<const Axis> outer = {};
  std::span<const Axis> inner = {};
  std::span<const Slot> slots;
  int arrays;  // So many slots come first, and their homes are not scratch memory.
  std::span<const Step> steps;
  int cost;                          // Rough vector instructions for each vector of elements.
  bool reduces = false;              // Has a fold.
  bool counts = false;               // Has an argmax or argmin, so the inner axes keep their order.
  bool needs_elements = false;       // Has a reducer with no answer for an empty row.
  bool walks_across = false;         // Its passes have `across` functions.
  bool is_pairwise = false;          // It reduces, and each array's elements serve many rows.
  bool sums_lines = false;           // It only sums a matrix of bytes into an i64 temporary.
  const Product* product = nullptr;  // At most one stage has one.
  std::optional<SlotCopy> last_copy = std::nullopt;
};

// Carries a value from one stage to a later one.
struct Temporary {
  DType dtype;
  std::span<const Axis> axes = {};
};

using StepFunction = void (*)(const Tile&);

struct StepCode {
  StepFunction along;
  StepFunction across = nullptr;
};

struct Code {
  int64_t target;  // Highway's bit.
  const StepCode* steps;
};

struct Program {
  // Computes the uniforms from the scalars (by parameter) and sizes (by axis). Returns the text of
  // the first `assert` that fails, or nothing.
  std::string_view (*prepare)(const Uniform* scalars, const int64_t* sizes, Uniform* uniforms);
  std::span<const Temporary> temporaries;
  std::span<const Stage> stages;
  std::span<const Code> code;
  const Program* narrow = nullptr;  // A faster one, whose `prepare` also fails for large numbers.
};

// A program whose uniforms are computed, unless an `assert` failed.
struct Prepared {
  const Program* program;
  std::string_view failed;
};

// Prepares the narrow program if it suits the call, and else `wide`.
inline Prepared PrepareBest(const Program& wide, const Uniform* scalars, const int64_t* sizes,
                            Uniform* uniforms) {
  if (wide.narrow != nullptr && wide.narrow->prepare(scalars, sizes, uniforms).empty()) {
    return {wide.narrow, {}};
  }
  return {&wide, wide.prepare(scalars, sizes, uniforms)};
}

// Lists for generated tables, written where they are used.
template <Axis... kItems>
inline constexpr std::array<Axis, sizeof...(kItems)> kAxisList = {kItems...};
template <SlotId... kItems>
inline constexpr std::array<SlotId, sizeof...(kItems)> kSlotList = {kItems...};
template <Fold... kItems>
inline constexpr std::array<Fold, sizeof...(kItems)> kFoldList = {kItems...};

}  // namespace lanewise
