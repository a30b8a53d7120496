#include "runtime/driver/scans.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/scans.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The position of the first value for which `matches` is true. There is one.
template <class T, class Matches>
HWY_INLINE int64_t FindFirst(const T* values, int64_t count, const Matches& matches) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const auto at = [&](int64_t i) HWY_ATTR { return matches(hn::LoadU(d, values + i)); };
  int64_t i = 0;
  for (; i + 4 * lanes < count; i += 4 * lanes) {
    const auto early = hn::Or(at(i), at(i + lanes));
    if (!hn::AllFalse(d, hn::Or(early, hn::Or(at(i + 2 * lanes), at(i + 3 * lanes))))) break;
  }
  for (; i + lanes < count; i += lanes) {
    if (!hn::AllFalse(d, at(i))) return i + hn::FindKnownFirstTrue(d, at(i));
  }
  const auto found = matches(hn::LoadN(d, values + i, count - i));
  return i + std::max<int64_t>(hn::FindFirstTrue(d, found), 0);
}

template <class T>
int64_t FindAlong(const T* values, int64_t count, T extreme) {
  if constexpr (hwy::IsFloat<T>()) {
    if (std::isnan(extreme))
      return FindFirst(values, count, [](auto v) HWY_ATTR { return hn::IsNaN(v); });
  }
  return FindFirst(values, count, [=](auto v) HWY_ATTR {
    return hn::Eq(v, hn::Set(hn::ScalableTag<T>(), extreme));
  });
}

// For a vector of rows, of which `load(pointer)` reads as many as there are.
template <class T, class Load, class Store>
HWY_INLINE void FindAcross(const T* values, int64_t stride, int lines, const T* extremes,
                           const Load& load, const Store& store) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const auto extreme = load(extremes);
  auto found = hn::Set(di, lines - 1);
  const auto find = [&](const auto& matches) HWY_ATTR {
    auto line = hn::Set(di, lines - 1);
    HWY_UNROLL(1)
    for (int i = lines - 2; i >= 0; --i) {
      line = hn::Sub(line, hn::Set(di, 1));
      found = hn::IfThenElse(hn::RebindMask(di, matches(load(values + i * stride))), line, found);
    }
  };
  find([&](auto v) HWY_ATTR { return hn::Eq(v, extreme); });
  if constexpr (hwy::IsFloat<T>()) {
    // A row with a NaN has it as its extreme, and so has matched nothing yet.
    if (HWY_UNLIKELY(!hn::AllFalse(d, hn::IsNaN(extreme)))) {
      find([](auto v) HWY_ATTR { return hn::IsNaN(v); });
    }
  }
  if constexpr (sizeof(T) == 8) {
    store(found, 0);
  } else {
    const hn::ScalableTag<int64_t> wide;
    store(hn::PromoteLowerTo(wide, found), 0);
    store(hn::PromoteUpperTo(wide, found), hn::Lanes(wide));
  }
}

template <class T>
void FindExtremesOf(const Fold& fold, const Chunk& chunk) {
  const Tile tile = chunk.tile;
  const int64_t first = chunk.first;
  const T* values = reinterpret_cast<const T*>(tile.slots[fold.source].data);
  const int64_t stride = tile.slots[fold.source].stride / static_cast<int64_t>(sizeof(T));
  const T* extremes = reinterpret_cast<const T*>(tile.slots[fold.partial].data);
  auto* positions = reinterpret_cast<int64_t*>(tile.slots[fold.result].data);
  if (!chunk.across) {
    const T* earlier = reinterpret_cast<const T*>(chunk.earlier);
    const bool greatest = fold.reducer == Reducer::kArgMax;
    for (int64_t row = 0; row < tile.lines; ++row) {
      if (earlier != nullptr && !Displaces(greatest, extremes[row], earlier[row])) continue;
      positions[row] = first + FindAlong(values + row * stride, tile.width, extremes[row]);
    }
    return;
  }
  const hn::ScalableTag<T> d;
  const hn::ScalableTag<int64_t> wide;
  const int64_t lanes = hn::Lanes(d);
  const int lines = static_cast<int>(tile.lines);
  int64_t row = 0;
  for (; row + lanes <= tile.width; row += lanes) {
    FindAcross(
        values + row, stride, lines, extremes + row,
        [&](const T* from) HWY_ATTR { return hn::LoadU(d, from); },
        [&](auto found, int64_t lane) HWY_ATTR {
          hn::StoreU(hn::Add(found, hn::Set(wide, first)), wide, positions + row + lane);
        });
  }
  const int64_t rest = tile.width - row;
  if (rest == 0) return;
  FindAcross(
      values + row, stride, lines, extremes + row,
      [&](const T* from) HWY_ATTR { return hn::LoadN(d, from, rest); },
      [&](auto found, int64_t lane) HWY_ATTR {
        if (lane >= rest) return;
        hn::StoreN(hn::Add(found, hn::Set(wide, first)), wide, positions + row + lane, rest - lane);
      });
}

void FindExtremesForTarget(DType dtype, const Fold& fold, const Chunk& chunk) {
  if (dtype == DType::kF32) return FindExtremesOf<float>(fold, chunk);
  if (dtype == DType::kF64) return FindExtremesOf<double>(fold, chunk);
  if (dtype == DType::kI32) return FindExtremesOf<int32_t>(fold, chunk);
  return FindExtremesOf<int64_t>(fold, chunk);
}

// An exact sum goes in blocks of 2^10 values. A double can add that many without rounding if their
// bits span at most 43 places. Where they span more, each level splits off the top 41 places, by
// adding the values to a large bias and seeing what is left (Rump, Ogita and Oishi's extraction).
constexpr int kBlockBits = 10;
constexpr int kPlainPlaces = 53 - kBlockBits;
constexpr int kLevelPlaces = 51 - kBlockBits;

template <class T>
HWY_INLINE auto LoadAsDoubles(const T* values) {
  const hn::ScalableTag<double> d;
  if constexpr (sizeof(T) == 8) {
    return hn::LoadU(d, values);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, decltype(d)>(), values));
  }
}

struct Survey {
  int bottom;  // All set bits of the block's values have weights in [2^bottom, 2^top).
  int top;
  double plain_sum;  // Of floats, which mostly span few enough places for it to be exact.
};

template <class T>
Survey SurveyOf(const T* values, int64_t count) {
  using Bits = hwy::MakeSigned<T>;
  constexpr Bits kMagnitude = std::numeric_limits<Bits>::max();
  const hn::ScalableTag<Bits> d;
  const auto magnitude = hn::Set(d, kMagnitude);
  auto largest = hn::Zero(d);
  auto below_smallest = magnitude;  // One less than the smallest nonzero magnitude.
  const hn::ScalableTag<double> wide;
  auto older = hn::Zero(wide);  // Two sums take turns, to hide the latency of adding.
  auto newer = older;
  HWY_UNROLL(2)
  for (int64_t i = 0; i < count; i += hn::Lanes(d)) {
    __builtin_prefetch(values + i + (1 << kBlockBits));
    if constexpr (sizeof(T) == 4) {
      const auto pair =
          hn::Add(LoadAsDoubles(values + i), LoadAsDoubles(values + i + hn::Lanes(wide)));
      const auto next = hn::Add(older, pair);
      older = newer;
      newer = next;
    }
    const auto bits = hn::And(hn::LoadU(d, reinterpret_cast<const Bits*>(values + i)), magnitude);
    largest = hn::Max(largest, bits);
    below_smallest = hn::Min(below_smallest, hn::And(hn::Sub(bits, hn::Set(d, 1)), magnitude));
  }
  constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  const int high = static_cast<int>(hn::ReduceMax(d, largest) >> kFraction);
  const int low = static_cast<int>(hn::ReduceMin(d, below_smallest) >> kFraction);
  const bool finite = high <= 2 * kBias;
  return {std::max(low, 1) - kBias - kFraction, finite ? std::max(high, 1) - kBias + 1 : 2048,
          hn::ReduceSum(wide, hn::Add(older, newer))};
}

template <int kLevels, class T, class... Totals>
HWY_INLINE void AddInLevels(const T* values, int64_t count, int top, ExactSum& sum,
                            Totals&... totals) {
  const hn::ScalableTag<double> d;
  if constexpr (sizeof...(Totals) < kLevels) {
    const auto bias = hn::Set(d, std::ldexp(1.5, top + kBlockBits + 1));
    auto total = bias;
    AddInLevels<kLevels>(values, count, top - kLevelPlaces, sum, totals..., total);
    sum.Add(hn::ReduceSum(d, hn::Sub(total, bias)));
  } else {
    const auto add = [&](int64_t i, auto& plain) HWY_ATTR {
      auto rest = LoadAsDoubles(values + i);
      const auto extract = [&](auto& total) HWY_ATTR {
        const auto next = hn::Add(total, rest);
        rest = hn::Sub(rest, hn::Sub(next, total));
        total = next;
      };
      (extract(totals), ...);
      plain = hn::Add(plain, rest);
    };
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    for (int64_t i = 0; i < count; i += 2 * hn::Lanes(d)) {
      add(i, even);
      add(i + hn::Lanes(d), odd);
    }
    sum.Add(hn::ReduceSum(d, hn::Add(even, odd)));
  }
}

// `count` is a whole number of vectors of floats. False if the values are too far apart, or too
// large.
template <class T>
bool AddBlock(const T* values, int64_t count, ExactSum& sum) {
  const auto [bottom, top, plain_sum] = SurveyOf(values, count);
  if (top + kBlockBits + 2 >= std::numeric_limits<double>::max_exponent) return false;
  const int levels = (std::max(top - bottom - kPlainPlaces, 0) + kLevelPlaces - 1) / kLevelPlaces;
  if (levels == 0) sum.Add(plain_sum);  // Never of doubles, each of which spans 53 places.
  if (levels == 1) AddInLevels<1>(values, count, top, sum);
  if (levels == 2) AddInLevels<2>(values, count, top, sum);
  if (levels > 2 && levels <= 6) AddInLevels<6>(values, count, top, sum);
  return levels <= 6;
}

template <class T>
void AddAll(const T* values, int64_t count, ExactSum& sum) {
  const int64_t lanes = hn::Lanes(hn::ScalableTag<float>());
  while (count > 0) {
    const int64_t whole = std::min<int64_t>(count, 1 << kBlockBits) & -lanes;
    const int64_t taken = whole > 0 ? whole : count;
    if (whole == 0 || !AddBlock(values, whole, sum)) {
      for (int64_t i = 0; i < taken; ++i) sum.Add(values[i]);
    }
    values += taken;
    count -= taken;
  }
}

void AddExactlyForTarget(DType dtype, const void* values, int64_t count, ExactSum& sum) {
  if (dtype == DType::kF32) return AddAll(static_cast<const float*>(values), count, sum);
  return AddAll(static_cast<const double*>(values), count, sum);
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(FindExtremesForTarget);
HWY_EXPORT(AddExactlyForTarget);

void FindExtremes(const Target& target, DType dtype, const Fold& fold, const Chunk& chunk) {
  HWY_DISPATCH_TABLE(FindExtremesForTarget)[target.index](dtype, fold, chunk);
}

void AddExactly(const Target& target, DType dtype, const void* values, int64_t count,
                ExactSum& sum) {
  HWY_DISPATCH_TABLE(AddExactlyForTarget)[target.index](dtype, values, count, sum);
}

}  // namespace lanewise
#endif
