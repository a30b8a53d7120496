#include "runtime/driver/extremes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/extremes.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "runtime/simd/convert-inl.h"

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
  // The masks of so many vectors fit 64 bits.
  constexpr int64_t kGroup = std::min<int64_t>(sizeof(T), 4);
  int64_t i = 0;
  for (; i + kGroup * lanes < count; i += kGroup * lanes) {
    auto any = at(i);
    if constexpr (kGroup > 1) any = hn::Or(any, at(i + lanes));
    if constexpr (kGroup == 4) any = hn::Or(any, hn::Or(at(i + 2 * lanes), at(i + 3 * lanes)));
    if (!hn::AllFalse(d, any)) break;
  }
  const int64_t last = std::min(i + (kGroup - 1) * lanes, (count - 1) & -lanes);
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
  for (int64_t j = last - lanes; kGroup > 1 && j >= i; j -= lanes)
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

// Among 16-bit floats, by their bits.
template <class T>
HWY_INLINE int64_t FindAlongHalves(const uint16_t* values, int64_t count, float extreme) {
  const hn::ScalableTag<int16_t> d;
  const auto* bits = reinterpret_cast<const int16_t*>(values);
  const auto bits_of = [&](float value) HWY_ATTR {
    const hn::ScalableTag<float> df;
    return hn::Set(d, static_cast<int16_t>(hn::GetLane(Narrow<T>(df, hn::Set(df, value)))));
  };
  // Both zeros are equal.
  const auto compared = hn::Set(d, extreme == 0 || std::isnan(extreme) ? 0x7FFF : -1);
  if (std::isnan(extreme)) {
    const auto infinity = bits_of(INFINITY);
    return FindFirst(bits, count,
                     [&](auto v) HWY_ATTR { return hn::Gt(hn::And(v, compared), infinity); });
  }
  const auto wanted = hn::And(bits_of(extreme), compared);
  return FindFirst(bits, count,
                   [&](auto v) HWY_ATTR { return hn::Eq(hn::And(v, compared), wanted); });
}

// For a vector of rows, of which `load(pointer)` reads as many as there are.
template <class Element, class T, class Load, class Store>
HWY_INLINE void FindAcross(const Stored<Element>* values, int64_t stride, int lines,
                           const T* extremes, const Load& load, const Store& store) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const auto extreme = load(extremes);
  auto found = hn::Set(di, lines - 1);
  const auto find = [&](const auto& matches) HWY_ATTR {
    auto line = hn::Set(di, lines - 1);
    HWY_UNROLL(1)
    for (int i = lines - 2; i >= 0; --i) {
      line = hn::Sub(line, hn::Set(di, 1));
      const auto value = Widen<Element>(d, load(values + i * stride));
      found = hn::IfThenElse(hn::RebindMask(di, matches(value)), line, found);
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

template <class Element, class T>
void FindExtremesOf(const Fold& fold, const Chunk& chunk) {
  const Tile tile = chunk.tile;
  const int64_t first = chunk.first;
  const auto* values = reinterpret_cast<const Stored<Element>*>(tile.slots[fold.source].data);
  const int64_t stride = tile.slots[fold.source].stride / static_cast<int64_t>(sizeof(Element));
  const T* extremes = reinterpret_cast<const T*>(tile.slots[fold.partial].data);
  auto* positions = reinterpret_cast<int64_t*>(tile.slots[fold.result].data);
  if (!chunk.across) {
    const T* earlier = reinterpret_cast<const T*>(chunk.earlier);
    const bool greatest = fold.reducer == Reducer::kArgMax;
    for (int64_t row = 0; row < tile.lines; ++row) {
      if (earlier != nullptr && !Displaces(greatest, extremes[row], earlier[row])) continue;
      const auto* line = values + row * stride;
      if constexpr (kIs16BitFloat<Element>) {
        positions[row] = first + FindAlongHalves<Element>(line, tile.width, extremes[row]);
      } else {
        positions[row] = first + FindAlong(line, tile.width, static_cast<Element>(extremes[row]));
      }
    }
    return;
  }
  using D = hn::ScalableTag<T>;
  const hn::ScalableTag<int64_t> wide;
  const int64_t lanes = hn::Lanes(D());
  const int lines = static_cast<int>(tile.lines);
  int64_t row = 0;
  for (; row + lanes <= tile.width; row += lanes) {
    FindAcross<Element>(
        values + row, stride, lines, extremes + row,
        []<class S>(const S* from) HWY_ATTR { return hn::LoadU(hn::Rebind<S, D>(), from); },
        [&](auto found, int64_t lane) HWY_ATTR {
          hn::StoreU(hn::Add(found, hn::Set(wide, first)), wide, positions + row + lane);
        });
  }
  const int64_t rest = tile.width - row;
  if (rest == 0) return;
  FindAcross<Element>(
      values + row, stride, lines, extremes + row,
      [&]<class S>(const S* from) HWY_ATTR { return hn::LoadN(hn::Rebind<S, D>(), from, rest); },
      [&](auto found, int64_t lane) HWY_ATTR {
        if (lane >= rest) return;
        hn::StoreN(hn::Add(found, hn::Set(wide, first)), wide, positions + row + lane, rest - lane);
      });
}

void FindExtremesForTarget(DType dtype, const Fold& fold, const Chunk& chunk) {
  VisitType(dtype, [&]<class T>(T) HWY_ATTR {
    if constexpr (kIs16BitFloat<T>) {
      FindExtremesOf<T, float>(fold, chunk);
    } else if constexpr (!std::is_same_v<T, bool>) {
      FindExtremesOf<T, std::conditional_t<sizeof(T) < 4, int32_t, T>>(fold, chunk);
    }
  });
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
