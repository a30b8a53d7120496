// Transposes with AVX-512's two-table shuffles, so that each cache line is visited once.
//
// Take n vectors as one deck of cards. A riffle, which interleaves its halves, moves the card at p
// to 2p modulo the deck's size less one. Transposing r rows moves it to rp. So for r = 2^k that is
// k riffles of n shuffles each, whatever the rows' length, and the way back is as many inverse
// ones.
#if defined(LANEWISE_RUNTIME_DRIVER_RIFFLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_DRIVER_RIFFLE_INL_H_
#undef LANEWISE_RUNTIME_DRIVER_RIFFLE_INL_H_
#else
#define LANEWISE_RUNTIME_DRIVER_RIFFLE_INL_H_
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "hwy/highway.h"
#include "runtime/driver/lines-inl.h"
#include "runtime/driver/squares-inl.h"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

template <class T, int kVectors>
struct Deck {
  using D = hn::Full512<T>;
  static constexpr int kLanes = hn::MaxLanes(D());

  // From `kLanes` rows of `kVectors` elements to a vector for each column if `kSplit`, or back.
  template <bool kSplit>
  HWY_INLINE void Transpose() {
    constexpr bool kByLength = std::has_single_bit<unsigned>(kVectors) && kVectors < kLanes;
    HWY_UNROLL(6)
    for (int done = 1; done < (kByLength ? kVectors : kLanes); done *= 2) {
      Riffle<kSplit == kByLength>(std::make_integer_sequence<int, kVectors>());
    }
  }

  std::array<hn::Vec<D>, kVectors> vectors;

 private:
  static constexpr int kHalf = kVectors * kLanes / 2;

  template <bool kInverse>
  static constexpr int SourceOf(int card) {
    return kInverse ? card % kHalf * 2 + card / kHalf : card / 2 + card % 2 * kHalf;
  }

  template <bool kInverse, int... kEach>
  HWY_INLINE void Riffle(std::integer_sequence<int, kEach...> /*each*/) {
    vectors = {Draw<kInverse, kEach * kLanes>()...};
  }

  // The vector that starts at `kCard`. It takes from two others: those of its first and last lane.
  template <bool kInverse, int kCard>
  HWY_INLINE hn::Vec<D> Draw() const {
    constexpr int kFirst = SourceOf<kInverse>(kCard) / kLanes;
    constexpr int kLast = SourceOf<kInverse>(kCard + kLanes - 1) / kLanes;
    constexpr auto kOrder = [] {
      std::array<T, kLanes> order = {};
      for (int i = 0; i < kLanes; ++i) {
        const int source = SourceOf<kInverse>(kCard + i);
        order[i] = static_cast<T>(source % kLanes + (source / kLanes == kFirst ? 0 : kLanes));
      }
      return order;
    }();
    return Shuffle<kOrder>(vectors[kFirst], vectors[kLast]);
  }

  template <std::array<T, kLanes> kOrder>
  static HWY_INLINE hn::Vec<D> Shuffle(hn::Vec<D> first, hn::Vec<D> second) {
    auto order = hn::SetTableIndices(D(), kOrder.data());
    // Or clang would merge shuffles, and need a register for each order.
    asm("" : "+v"(order.raw));
    return hn::TwoTablesLookupLanes(D(), first, second, order);
  }
};

// Keeps clang from computing each of an unrolled loop's addresses beforehand, and spilling them.
template <class T>
HWY_INLINE void Advance(T*& pointer, int64_t step) {
  pointer += step;
  asm("" : "+r"(pointer));
}

// `count` records of `fields` elements, `pitch` apart, and a plane for each field. Strides are in
// elements. If `kSplit` the records are copied to the planes, and otherwise back.
template <bool kSplit, class T>
struct Records {
  explicit Records(const Lines<T>& lines)
      : records(const_cast<T*>(kSplit ? lines.from : lines.to)),
        planes(const_cast<T*>(kSplit ? lines.to : lines.from)),
        pitch(kSplit ? lines.from_stride : lines.to_stride),
        plane_stride(kSplit ? lines.to_stride : lines.from_stride),
        fields(kSplit ? lines.width : lines.height),
        count(kSplit ? lines.height : lines.width) {}

  // Moves a vector of each of `used` planes. `move(vector, i)` moves vector i of the records.
  template <int kVectors, bool kDense, class Move>
  HWY_INLINE void Exchange(T* plane, int64_t used, const Move& move) const {
    const hn::Full512<T> d;
    Deck<T, kVectors> deck;
    const auto move_all = [&]<bool kPlanes>() HWY_ATTR __attribute__((always_inline)) {
      HWY_UNROLL(16)
      for (int i = 0; i < kVectors; ++i) {
        if constexpr (!kPlanes) {
          move(deck.vectors[i], i);
        } else if constexpr (kSplit) {
          if (i < used) hn::StoreU(deck.vectors[i], d, plane);
        } else {
          deck.vectors[i] = i < used ? hn::LoadU(d, plane) : hn::Zero(d);
        }
        if constexpr (kPlanes) Advance(plane, plane_stride);
      }
    };
    move_all.template operator()<!kSplit>();
    if constexpr (kDense) {
      deck.template Transpose<kSplit>();
    } else {
      TransposeSquares(deck.vectors);
    }
    move_all.template operator()<kSplit>();
  }

  T* records;
  T* planes;
  int64_t pitch;
  int64_t plane_stride;
  int64_t fields;
  int64_t count;
};

// For records of `kFields` without gaps.
template <int kFields, bool kSplit, class T>
void RiffleDense(const Records<kSplit, T> job) {
  const hn::Full512<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  HWY_UNROLL(1)
  for (int64_t next = 0; next < job.count; next += kLanes) {
    const int64_t first = std::min(next, job.count - kLanes);
    const auto move = [&](auto& vector, int i) HWY_ATTR {
      T* at = job.records + first * kFields + i * kLanes;
      FetchAhead(at);
      if constexpr (kSplit) {
        vector = hn::LoadU(d, at);
      } else {
        hn::StoreU(vector, d, at);
      }
    };
    job.template Exchange<kFields, true>(job.planes + first, kFields, move);
  }
}

// Moves `used` elements of every `kFields`th record, to or from `kFields` lanes each.
template <int kFields, bool kSplit, class T, class V>
HWY_INLINE void MovePadded(V& vector, T* record, int64_t pitch, int64_t used) {
  const hn::DFromV<V> d;
  if constexpr (hn::MaxLanes(d) > kFields) {
    const hn::Half<decltype(d)> half;
    auto lower = hn::LowerHalf(half, vector);
    auto upper = hn::UpperHalf(half, vector);
    MovePadded<kFields, kSplit>(lower, record, pitch, used);
    constexpr int64_t kLowerRecords = hn::MaxLanes(half);  // Signed, as the pitch may be negative.
    MovePadded<kFields, kSplit>(upper, record + kLowerRecords * pitch, pitch, used);
    if constexpr (kSplit) vector = hn::Combine(d, upper, lower);
  } else if constexpr (kSplit) {
    if (used < kFields) FetchAhead(record);
    vector = hn::LoadN(d, record, used);
  } else {
    if (used < kFields) FetchAhead(record);
    hn::StoreN(vector, d, record, used);
  }
}

// For any records, `kFields` of their fields at a time.
template <int kFields, bool kSplit, class T>
void RifflePadded(const Records<kSplit, T> job) {
  constexpr int64_t kLanes = 64 / sizeof(T);
  const auto exchange = [&](int64_t first, int64_t field, int64_t used) HWY_ATTR
      __attribute__((always_inline)) {
        T* record = job.records + first * job.pitch + field;
        const auto move = [&](auto& vector, int /*i*/) HWY_ATTR __attribute__((always_inline)) {
          if constexpr (kSplit) vector = hn::Zero(hn::Full512<T>());
          MovePadded<kFields, kSplit>(vector, record, job.pitch, used);
          Advance(record, job.pitch);
        };
        job.template Exchange<kFields, false>(job.planes + field * job.plane_stride + first, used,
                                              move);
      };
  HWY_UNROLL(1)
  for (int64_t next = 0; next < job.count; next += kLanes) {
    const int64_t first = std::min(next, job.count - kLanes);
    int64_t field = 0;
    HWY_UNROLL(1)
    for (; field + kFields <= job.fields; field += kFields) exchange(first, field, kFields);
    if (field < job.fields) exchange(first, field, job.fields - field);
  }
}

// False, having done nothing, if there are too few records to fill a vector.
template <bool kSplit, class T, int kFields = 5>
HWY_INLINE bool RiffleRecords(const Records<kSplit, T>& job) {
  constexpr int kLanes = 64 / sizeof(T);
  if (job.count < kLanes) return false;
  if constexpr (kFields <= 16) {
    if (job.fields != kFields || job.pitch != kFields) {
      return RiffleRecords<kSplit, T, kFields + 1>(job);
    }
    RiffleDense<kFields>(job);
  } else {
    job.fields <= 8 ? RifflePadded<sizeof(T) == 1 ? 16 : 8>(job)
                    : RifflePadded<std::min(kLanes, 16)>(job);
  }
  return true;
}

// The records are the shorter lines if they are short, and otherwise those of the sparser side.
// False if those are far apart: so many at once would evict each other, and need prefetching.
template <class T>
bool TransposeWholeVectors(const Lines<T>& lines) {
  constexpr int64_t kFarthest = 2048 / sizeof(T);
  const int64_t from_stride = std::abs(lines.from_stride);
  const int64_t to_stride = std::abs(lines.to_stride);
  const bool is_thin = std::min(lines.height, lines.width) <= 16;
  if (!is_thin && std::max(from_stride, to_stride) > kFarthest) return false;
  return (is_thin ? lines.width < lines.height : from_stride > to_stride)
             ? RiffleRecords(Records<true, T>(lines))
             : RiffleRecords(Records<false, T>(lines));
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
