// Lays a problem's arrays out in memory, between protected pages.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "harness/problem.h"
#include "harness/random.h"
#include "runtime/array.h"
#include "runtime/status.h"

namespace lanewise::harness {

enum class Layout : uint8_t {
  kContiguous,
  kShifted,     // Contiguous, from any byte address.
  kTransposed,  // The first dimension varies fastest.
  kSliced,      // Cut from an array that is larger in every dimension.
  kStepped,     // Every second element of the last dimension.
  kReversed,    // Every stride is negative.
  kMisaligned,  // Strides are no multiples of the element size.
  kScrambled,   // Dimensions in any order, each with any gap and direction.
};

inline constexpr std::array<std::string_view, 8> kLayoutNames = {
    "contiguous", "shifted",  "transposed", "sliced",
    "stepped",    "reversed", "misaligned", "scrambled"};

// Pages with an inaccessible one on each side.
class GuardedPages {
 public:
  GuardedPages() = default;
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages() { Release(); }

  // Loses the contents if it has to grow.
  Status Reserve(int64_t bytes);
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  void Release();

  std::span<std::byte> bytes_;
};

// Where an array lies in its pages.
enum class Side : uint8_t {
  kStart,      // Just after a protected page.
  kEnd,        // Just before one.
  kStaggered,  // At a cache line, another for each array: for benchmarks.
};

// The arguments of a call. Reuse one for many calls: it keeps its pages.
class Placement {
 public:
  // `layouts` has one entry for each parameter. The problem's alias and zero strides are used only
  // if `share`. An `Out` and the gaps between elements are filled with canaries.
  Status Place(const Problem& problem, std::span<const Layout> layouts, Side side, bool share,
               Random& random);

  std::span<const Argument> arguments() const { return arguments_; }
  // From an array's lowest byte to its highest.
  std::span<std::byte> extent(size_t number) const { return slots_[number].extent; }

  // Remembers the bytes in and around the arrays.
  void Snapshot();
  // Copies an array out in C order, and puts back what it held at the snapshot.
  Bytes Take(size_t number);
  // Fails if any byte differs from the snapshot.
  Status CheckUnchanged(const Problem& problem) const;

 private:
  struct Slot {
    GuardedPages pages;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    std::span<std::byte> extent;
    std::span<std::byte> window;  // The extent and its margins.
    Bytes snapshot;
  };

  Status PlaceArray(const Problem& problem, size_t number, Layout layout, Side side, bool share,
                    Random& random);

  std::array<Slot, kMaxParameters> slots_;
  std::array<size_t, kMaxParameters> owners_{};  // The slot that holds each array.
  std::vector<Argument> arguments_;
};

}  // namespace lanewise::harness
