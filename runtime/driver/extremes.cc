#include "runtime/driver/extremes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/extremes.cc"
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
  const int64_t last = std::min(i + 3 * lanes, (count - 1) & -lanes);
  const auto in_last = matches(hn::LoadN(d, values + last, count - last));
#if HWY_HAVE_SCALABLE
  for (; i < last; i += lanes) {
    if (!hn::AllFalse(d, at(i))) return i + hn::FindKnownFirstTrue(d, at(i));
  }
  return i + std::max<int64_t>(hn::FindFirstTrue(d, in_last), 0);
#else
  // A branch on each vector would be mispredicted in nearly every row.
  uint64_t bits = hn::BitsFromMask(d, in_last);
  HWY_UNROLL(1)
  for (int64_t j = last - lanes; j >= i; j -= lanes)
    bits = bits << lanes | hn::BitsFromMask(d, at(j));
  return i + (bits != 0 ? std::countr_zero(bits) : 0);
#endif
}

template <class T>
HWY_INLINE int64_t FindAlong(const T* values, int64_t count, T extreme) {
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

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(FindExtremesForTarget);

void FindExtremes(const Target& target, DType dtype, const Fold& fold, const Chunk& chunk) {
  HWY_DISPATCH_TABLE(FindExtremesForTarget)[target.index](dtype, fold, chunk);
}

}  // namespace lanewise
#endif
