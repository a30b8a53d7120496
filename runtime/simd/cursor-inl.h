// How a step's body reaches memory: typed handles on a tile's slots, and a cursor over one vector.
#if defined(LANEWISE_RUNTIME_SIMD_CURSOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_CURSOR_INL_H_
#undef LANEWISE_RUNTIME_SIMD_CURSOR_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_CURSOR_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "runtime/program.h"
#include "runtime/simd/lanes-inl.h"
#include "runtime/simd/pairs-inl.h"
#include "runtime/simd/prefetch.h"

// Follows the parameters of a lambda that handles vectors.
#define LANEWISE_INLINE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// Whether a partial vector costs no more than a whole one.
inline constexpr bool kCheapMasks = !HWY_MEM_OPS_MIGHT_FAULT;

inline constexpr int64_t kCacheLineBytes = 64;

enum class Fetch : uint8_t {
  kNextTile,  // Into L2.
  kToRead,
  kIfAcross,  // To read, and only in the walk across rows.
  kToUpdate,  // Also takes the line from other cores, which a store would have to wait for.
};

// A copy of a slot's operand, which stores cannot alias, so that it stays in registers.
template <class T, Extent kExtent>
class Handle {
 public:
  explicit Handle(const Operand& operand) : operand_(operand) {}
  Handle(const Tile& tile, SlotId slot) : Handle(tile.slots[slot]) {}

  HWY_INLINE Stored<T>* At(int64_t line, int64_t index) const {
    const int64_t offset = kExtent == Extent::kRows ? 0 : line * operand_.stride;
    return reinterpret_cast<Stored<T>*>(operand_.data + offset) + index;
  }
  HWY_INLINE int64_t ahead() const { return operand_.ahead; }
  HWY_INLINE bool streams() const { return operand_.streams; }
  HWY_INLINE Held& held() const { return held_; }

  // Elements that the tile's rows have in common are read as columns.
  template <bool kRepeats>
  HWY_INLINE auto Repeated(std::bool_constant<kRepeats> /*lifted*/) const {
    return Handle<T, kRepeats ? Extent::kColumns : kExtent>(operand_);
  }

 private:
  Operand operand_;
  mutable Held held_;
};

template <class T>
using Elements = Handle<T, Extent::kElements>;
template <class T>
using Columns = Handle<T, Extent::kColumns>;
template <class T>
using Rows = Handle<T, Extent::kRows>;

// The elements of a lookup, whose every line may lie somewhere else.
template <class T>
class LookedUp {
 public:
  LookedUp(const Tile& tile, SlotId slot)
      : lines_(reinterpret_cast<std::byte* const*>(tile.slots[slot].data)) {}

  HWY_INLINE Elements<T> Line(int64_t line) const {
    return Elements<T>(Operand{lines_[line], 0, 0, false});
  }

 private:
  std::byte* const* lines_;
};

// One element in every lane.
template <class Op, class T>
HWY_INLINE auto Broadcast(const Stored<T>* element) {
  using D = typename Op::D;
  return Widen<T>(D(), hn::Set(hn::Rebind<Stored<T>, D>(), *element));
}

// Out of line: without masks these are long, and every tail would have a copy for each array.
// One element, which is all that a step sees of a lone row, is moved without a call.
template <class D>
HWY_NOINLINE hn::Vec<D> LoadFew(const hn::TFromD<D>* from, int64_t count) {
  return hn::LoadN(D(), from, count);
}

template <class D>
HWY_NOINLINE void StoreFew(hn::Vec<D> elements, hn::TFromD<D>* to, int64_t count) {
  hn::StoreN(elements, D(), to, count);
}

// Adds the small lanes that lie within each lane of 32 bits.
template <class V>
HWY_INLINE auto SumsInI32(V terms) {
  const hn::Repartition<int32_t, hn::DFromV<V>> d;
  if constexpr (sizeof(hn::TFromV<V>) == 1) {
    return hn::BitCast(d, hn::SumsOf4(terms));
  } else {
    return hn::SumsOf2(terms);
  }
}

// Stores past the caches, in pieces of the alignment that `malloc` gives, which the CPU joins.
template <class D>
HWY_INLINE void StreamPieces(hn::Vec<D> elements, hn::TFromD<D>* to) {
  if constexpr (D().MaxBytes() > 16) {
    const hn::Half<D> half;
    StreamPieces<hn::Half<D>>(hn::LowerHalf(half, elements), to);
    StreamPieces<hn::Half<D>>(hn::UpperHalf(half, elements), to + hn::Lanes(half));
  } else {
    hn::Stream(elements, D(), to);
  }
}

// The vector at `index` in `line`: whole, or if `kPartial` only `count` of its lanes. The others do
// not count in folds, and a store gives them no other value than they have or will get.
template <class Op, bool kAcross, bool kPartial>
struct Cursor {
  int64_t line;
  int64_t index;
  int unrolled = 0;       // Which of the loop's vectors this is.
  bool bypasses = false;  // Whether `Write` may store past the caches.
  Pairing pairing = Pairing::kNone;
  int64_t count = 0;
  bool overlaps = false;  // All lanes are within the line, though only some count.
  int64_t skipped = 0;    // Then, how many lanes come before those.
  bool blends = true;     // And whether a store must keep what the others hold.

  // For `count` elements from `index` in a line of `width`. Without masks it takes in their
  // neighbours, if there are enough, which is much cheaper than a load or store of only a few.
  static HWY_INLINE Cursor Within(int64_t width, int64_t line, int64_t index, int64_t count,
                                  bool in_place = true) {
    // A sanitizer turns kCheapMasks off on SVE too, whose unpacked loads always count from lane 0.
    const bool overlaps = !kCheapMasks && !HWY_TARGET_IS_SVE && width >= Op::count();
    const int64_t start = overlaps ? std::min(index, width - Op::count()) : index;
    return {line, start, 0, false, Pairing::kNone, count, overlaps, index - start, in_place};
  }

  template <class T, Extent kExtent>
  HWY_INLINE auto Load(const Handle<T, kExtent>& slot) const {
    using Tag = hn::Rebind<Stored<T>, typename Op::D>;
    const typename Op::D d;
    if constexpr (kAcross && kExtent == Extent::kColumns) {
      return Broadcast<Op, T>(slot.At(line, 0));
    } else if constexpr (kUnpacked<T>) {
      return LoadUnpacked<T>(d, slot.At(line, index), kPartial ? count : Op::count());
    } else if constexpr (!kPartial) {
      return LoadWidened<T>(d, slot.At(line, index));
    } else if constexpr (kCheapMasks) {
      FetchPastMasked(slot);
      return Widen<T>(d, hn::LoadN(Tag(), slot.At(line, index), count));
    } else {
      const Stored<T>* from = slot.At(line, index);
      if (HWY_LIKELY(overlaps)) return LoadWidened<T>(d, from);
      return Widen<T>(d, count == 1 ? hn::Set(Tag(), *from) : LoadFew<Tag>(from, count));
    }
  }

  template <class T, Extent kExtent>
  HWY_INLINE auto LoadAsF64(const Handle<T, kExtent>& slot) const {
#if HWY_TARGET_IS_SVE
    if constexpr (kExtent == Extent::kElements) {
      return LoadUnpackedAsF64<T>(slot.At(line, index), kPartial ? count : Op::count());
    }
#endif
    return Op::template Cast<double>(Load(slot));
  }

  template <class T, Extent kExtent, class V>
  HWY_INLINE void Store(const Handle<T, kExtent>& slot, V value) const {
    using Tag = hn::Rebind<Stored<T>, typename Op::D>;
    [[maybe_unused]] const auto elements = Op::template Elements<T>(value);
    if constexpr (kUnpacked<T>) {
      const int64_t lanes = kPartial ? count : Op::count();
      StoreUnpacked<T>(typename Op::D(), Op::Number(value), slot.At(line, index), lanes);
    } else if constexpr (!kPartial) {
      StoreWhole(slot, value, /*may_bypass=*/false);
    } else if constexpr (kCheapMasks) {
      FetchPastMasked(slot);
      hn::StoreN(elements, Tag(), slot.At(line, index), count);
    } else if (HWY_LIKELY(overlaps)) {
      Stored<T>* to = slot.At(line, index);
      if (!blends) return hn::StoreU(elements, Tag(), to);
      hn::StoreU(hn::IfThenElse(Counted(Tag()), elements, hn::LoadU(Tag(), to)), Tag(), to);
    } else if (count == 1) {
      *slot.At(line, index) = hn::GetLane(elements);
    } else {
      StoreFew<Tag>(elements, slot.At(line, index), count);
    }
  }

  // The same, for an output that the kernel does not read.
  template <class T, class V>
  HWY_INLINE void Write(const Elements<T>& slot, V value) const {
    if constexpr (HWY_ARCH_X86 && !kPartial) {
      StoreWhole(slot, value, bypasses && slot.streams());
    } else {
      Store(slot, value);
    }
  }

  // Outside a walk in phases (phases-inl.h), nothing is carried.
  template <class Mark, class V>
  static HWY_INLINE V Carry(Mark /*mark*/, V value) {
    return value;
  }
  template <class Mark>
  static HWY_INLINE auto Pause(Mark /*mark*/) {
    return [](auto&... /*vectors*/) {};
  }

  // Starts fetching what comes later, so that memory works while this pass computes.
  template <class T>
  HWY_INLINE void Prefetch(const Elements<T>& slot, Fetch fetch) const {
    if constexpr (!HWY_HAVE_SCALABLE && !kPartial) {
      constexpr size_t kBytes = hn::Rebind<Stored<T>, typename Op::D>().MaxBytes();
      // Once for each cache line is enough.
      if (pairing != Pairing::kLines && unrolled * kBytes % kCacheLineBytes != 0) return;
      const char* later = reinterpret_cast<const char*>(slot.At(line, index)) + slot.ahead();
      if (fetch == Fetch::kNextTile) __builtin_prefetch(later, 0, 2);
      const bool reads = fetch == Fetch::kToRead || (kAcross && fetch == Fetch::kIfAcross);
      if (reads) __builtin_prefetch(later, 0, 3);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
      // The built-in would need a feature that Highway's targets do not name.
      if (fetch == Fetch::kToUpdate && slot.ahead() != 0)
        asm volatile("prefetchw %0" : : "m"(*later));
#endif
    }
  }

  template <class V, class A>
  HWY_INLINE void Sum(V& total, A a) const {
    if constexpr (kHasSmallLanes<typename Op::D>) {
      auto terms = Op::Number(a);
      if constexpr (kPartial) terms = hn::IfThenElseZero(Counted(typename Op::D()), terms);
      total = hn::Add(total, SumsInI32(terms));
    } else {
      Update(total, Op::Add(a, total));
    }
  }

  // clang-format off
  template <class V, class A, class B> HWY_INLINE void Sum(V& total, A a, B b) const { Update(total, Op::MulAdd(a, b, total)); }
  template <class V, class A> HWY_INLINE void Max(V& peak, A a) const { Update(peak, Op::template Furthest<true>(a, peak)); }
  template <class V, class A> HWY_INLINE void Min(V& least, A a) const { Update(least, Op::template Furthest<false>(a, least)); }
  template <class V, class A> HWY_INLINE void MaxMagnitude(V& peak, A a) const { Update(peak, Op::LargerMagnitude(a, peak)); }
  // clang-format on

 private:
  // Masked accesses are all that short lines make.
  template <class T, Extent kExtent>
  HWY_INLINE void FetchPastMasked(const Handle<T, kExtent>& slot) const {
    if constexpr (HWY_ARCH_X86 && kExtent == Extent::kElements) {
      FetchAhead(slot.At(line, index), kAcross ? slot.ahead() : kFetchAheadBytes);
    }
  }

  template <class T, Extent kExtent, class V>
  HWY_INLINE void StoreWhole(const Handle<T, kExtent>& slot, V value, bool may_bypass) const {
    using D = typename Op::D;
    if constexpr (kPairs<T, D>) {
      if (pairing != Pairing::kNone) {
        const Held own = Hold<T>(D(), Op::template ToStore<T>(value));
        if (unrolled % 2 == 0) {
          slot.held() = own;
          return;
        }
        const auto both = NarrowPair<T>(slot.held(), own);
        using Both = hn::DFromV<decltype(both)>;
        if (pairing == Pairing::kVectors) {
          return Put<Both>(both, slot.At(line, index - Op::count()), may_bypass);
        }
        using Half = hn::Half<Both>;
        Put<Half>(hn::LowerHalf(Half(), both), slot.At(line - 1, index), may_bypass);
        return Put<Half>(hn::UpperHalf(Half(), both), slot.At(line, index), may_bypass);
      }
    }
    Put<hn::Rebind<Stored<T>, D>>(Op::template Elements<T>(value), slot.At(line, index),
                                  may_bypass);
  }

  template <class D>
  static HWY_INLINE void Put(hn::Vec<D> elements, hn::TFromD<D>* to, bool may_bypass) {
    if constexpr (HWY_ARCH_X86 && D().MaxBytes() >= 16) {
      if (HWY_UNLIKELY(may_bypass) && reinterpret_cast<uintptr_t>(to) % 16 == 0) {
        return StreamPieces<D>(elements, to);
      }
    }
    hn::StoreU(elements, D(), to);
  }

  template <class D>
  HWY_INLINE hn::Mask<D> Counted(D d) const {
    if constexpr (kCheapMasks) return hn::FirstN(d, count);
    return hn::AndNot(hn::FirstN(d, skipped), hn::FirstN(d, skipped + count));
  }

  template <class V>
  HWY_INLINE void Update(V& accumulator, V next) const {
    // Walking across, a spare lane is a row of its own that is never stored.
    if constexpr (kPartial && !kAcross) {
      next = hn::IfThenElse(Counted(typename Op::template TagOf<V>()), next, accumulator);
    }
    accumulator = next;
  }
};

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
