#include "runtime/driver/exact_scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "runtime/simd/config.h"
#include "runtime/scalar.h"
#include "runtime/simd/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/exact_scan.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "runtime/simd/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

// An exact sum goes in blocks of 2^10 values. A double can add that many without rounding if their
// bits span at most 43 places. Where they span more, each level splits off the top 41 places, by
// adding the values to a large bias and seeing what is left (Rump, Ogita and Oishi's extraction).
constexpr int kBlockBits = 10;
constexpr int kPlainPlaces = 53 - kBlockBits;
constexpr int kLevelPlaces = 51 - kBlockBits;

constexpr size_t kMostVectorBytes = 256;
template <class T>
using TagOf = hn::CappedTag<T, kMostVectorBytes / sizeof(T)>;
using Doubles = TagOf<double>;

template <class T>
constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
template <>
constexpr int kFractionBits<F16> = 10;
template <>
constexpr int kFractionBits<BF16> = 7;
template <class T>
constexpr int kExponentBits = 8 * sizeof(T) - 1 - kFractionBits<T>;

template <class T>
HWY_INLINE auto LoadAsDoubles(const T* values) {
  const Doubles d;
  return ToFloat<double>(d, LoadWidened<T>(d, reinterpret_cast<const Stored<T>*>(values)));
}

// A loop takes so many values at a time: whole vectors of any type, and four of doubles.
HWY_INLINE int64_t StepLength() { return 4 * hn::Lanes(Doubles()); }

struct Survey {
  int bottom;  // All set bits of the block's values have weights in [2^bottom, 2^top).
  int top;
  double plain_sum;  // Not of doubles. The others mostly span few enough places for it to be exact.
};

template <class T>
Survey SurveyOf(const T* values, int64_t count) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  const TagOf<Bits> d;
  // Only exponents matter, so doubles are compared in halves, which every target can do.
  const TagOf<std::conditional_t<sizeof(T) == 8, uint32_t, Bits>> parts;
  const Doubles wide;
  const int64_t lanes = hn::Lanes(wide);
  auto largest = hn::Zero(parts);          // Magnitudes are doubled, which drops their signs.
  auto below_smallest = hn::Not(largest);  // One less than the smallest that is not 0.
  auto even = hn::Zero(wide);
  auto odd = even;
  HWY_UNROLL(1)
  for (const T* at = values; at < values + count; at += StepLength()) {
    if constexpr (sizeof(T) < 8) {
      even = hn::Add(even, hn::Add(LoadAsDoubles(at), LoadAsDoubles(at + lanes)));
      odd = hn::Add(odd, hn::Add(LoadAsDoubles(at + 2 * lanes), LoadAsDoubles(at + 3 * lanes)));
    }
    HWY_UNROLL(4)
    for (size_t v = 0; v < sizeof(T) / 2; ++v) {
      const auto* from = reinterpret_cast<const Bits*>(at) + v * hn::Lanes(d);
      FetchAhead(from, sizeof(T) << kBlockBits);
      const auto doubled = hn::ShiftLeft<1>(hn::LoadU(d, from));
      largest = hn::Max(largest, hn::BitCast(parts, doubled));
      below_smallest = hn::Min(below_smallest, hn::BitCast(parts, hn::Sub(doubled, hn::Set(d, 1))));
    }
  }
  const double plain_sum = hn::ReduceSum(wide, hn::Add(even, odd));
  // All of f16's 40 places fit, and the plain sum also has its infinities and NaNs right.
  if constexpr (std::is_same_v<T, F16>) return {-24, 16, plain_sum};
  constexpr int kBias = (1 << (kExponentBits<T> - 1)) - 1;
  const int high =
      static_cast<int>(hn::ReduceMax(d, hn::BitCast(d, largest)) >> (kFractionBits<T> + 1));
  const int low =
      static_cast<int>(hn::ReduceMin(d, hn::BitCast(d, below_smallest)) >> (kFractionBits<T> + 1));
  const bool finite = high <= 2 * kBias;
  return {std::max(low, 1) - kBias - kFractionBits<T>,
          finite ? std::max(high, 1) - kBias + 1 : 2048, plain_sum};
}

template <int kLevels, class T, class... Totals>
HWY_INLINE void AddInLevels(const T* values, int64_t count, int top, ExactSum& sum,
                            Totals&... totals) {
  const Doubles d;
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

// `count` is a whole number of steps. False if the values are too far apart, or too large.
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
  const auto add = [&](const T* block, int64_t length) HWY_ATTR {
    if (AddBlock(block, length, sum)) return;
    for (int64_t i = 0; i < length; ++i) sum.Add(Scalars::Widen(block[i]));
  };
  const int64_t whole = count & -StepLength();
  for (int64_t i = 0; i < whole; i += 1 << kBlockBits) {
    add(values + i, std::min<int64_t>(whole - i, 1 << kBlockBits));
  }
  if (whole == count) return;
  std::array<T, 4 * kMostVectorBytes / sizeof(double)> padded;
  std::fill_n(padded.begin(), StepLength(), T{});
  std::copy(values + whole, values + count, padded.begin());
  add(padded.data(), StepLength());
}

void AddExactlyForTarget(DType dtype, const void* values, int64_t count, ExactSum& sum) {
  if (dtype == DType::kF16) return AddAll(static_cast<const F16*>(values), count, sum);
  if (dtype == DType::kBF16) return AddAll(static_cast<const BF16*>(values), count, sum);
  if (dtype == DType::kF32) return AddAll(static_cast<const float*>(values), count, sum);
  return AddAll(static_cast<const double*>(values), count, sum);
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(AddExactlyForTarget);

void AddExactly(const Target& target, DType dtype, const void* values, int64_t count,
                ExactSum& sum) {
  HWY_DISPATCH_TABLE(AddExactlyForTarget)[target.index](dtype, values, count, sum);
}

}  // namespace lanewise
#endif
