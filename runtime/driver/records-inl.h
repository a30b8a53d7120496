// Copies records of 1 to 4 fields: the rows of a tall, narrow array, such as points or pixels.
#if defined(LANEWISE_RUNTIME_DRIVER_RECORDS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_DRIVER_RECORDS_INL_H_
#undef LANEWISE_RUNTIME_DRIVER_RECORDS_INL_H_
#else
#define LANEWISE_RUNTIME_DRIVER_RECORDS_INL_H_
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "hwy/highway.h"
#include "runtime/driver/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

inline constexpr int kMostFields = 4;

// How as many records as there are lanes lie in `vectors` vectors.
struct Grouping {
  int vectors;
  bool planar;  // Each vector has one field. If not, a record starts every `vectors` lanes.

  constexpr int RecordAt(int position, int lanes) const {
    return planar ? position % lanes : position / vectors;
  }
  constexpr int FieldAt(int position, int lanes) const {
    return planar ? position / lanes : position % vectors;
  }
  constexpr int PositionOf(int record, int field, int lanes) const {
    return planar ? field * lanes + record : record * vectors + field;
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// Moves a group of records with two-table shuffles. Masks keep it off the gaps between records.
template <class T, Grouping kFrom, Grouping kTo>
class Regrouper {
 public:
  // A planar side's stride is between its fields.
  static void Run(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t count) {
    const int64_t from_step = kFrom.planar ? from_stride : kLanes;
    const int64_t to_step = kTo.planar ? to_stride : kLanes;
    const auto move = [&](int64_t record) HWY_ATTR __attribute__((always_inline)) {
      Move(from + record * (kFrom.planar ? 1 : kFrom.vectors), from_step,
           to + record * (kTo.planar ? 1 : kTo.vectors), to_step,
           std::make_integer_sequence<int, kFrom.vectors>(),
           std::make_integer_sequence<int, kTo.vectors>());
    };
    HWY_UNROLL(1)
    for (int64_t next = 0; next < count; next += kLanes) move(std::min(next, count - kLanes));
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int kLanes = hn::MaxLanes(D());
  static constexpr int kFields = std::min(kFrom.vectors, kTo.vectors);

  // The lanes of vector number `vector` for whose position `holds` is true.
  template <class Predicate>
  static constexpr uint64_t LanesWhere(int vector, const Predicate& holds) {
    uint64_t bits = 0;
    for (int i = 0; i < kLanes; ++i) bits |= uint64_t{holds(vector * kLanes + i)} << i;
    return bits;
  }

  template <uint64_t kBits>
  static HWY_INLINE hn::Mask<D> MaskOf() {
    constexpr auto kBytes = std::bit_cast<std::array<uint8_t, sizeof(kBits)>>(kBits);
    return hn::LoadMaskBits(D(), kBytes.data());
  }

  template <Grouping kSide, int kVector>
  static HWY_INLINE hn::Mask<D> Fields() {
    return MaskOf<LanesWhere(kVector, [](int i) { return kSide.FieldAt(i, kLanes) < kFields; })>();
  }

  // A gap takes its record's last field, so that it needs no other vector.
  static constexpr int SourceOf(int position) {
    const int field = std::min(kTo.FieldAt(position, kLanes), kFields - 1);
    return kFrom.PositionOf(kTo.RecordAt(position, kLanes), field, kLanes);
  }

  // Gathers the lanes of output `kVector` that come from input `kFirst` or later ones.
  template <int kVector, int kFirst = 0>
  static HWY_INLINE V Gather(const std::array<V, kFrom.vectors>& inputs) {
    constexpr auto from_input = [](int input) {
      return LanesWhere(kVector, [=](int i) { return SourceOf(i) >= input * kLanes; });
    };
    if constexpr (from_input(kFirst) == from_input(kFirst + 1)) {
      return Gather<kVector, kFirst + 1>(inputs);
    } else {
      static constexpr std::array<T, kLanes> kOrder = [] {
        std::array<T, kLanes> order = {};
        for (int i = 0; i < kLanes; ++i) {
          order[i] =
              static_cast<T>((SourceOf(kVector * kLanes + i) - kFirst * kLanes) & (2 * kLanes - 1));
        }
        return order;
      }();
      const V pair = hn::TwoTablesLookupLanes(D(), inputs[kFirst],
                                              inputs[std::min(kFirst + 1, kFrom.vectors - 1)],
                                              hn::SetTableIndices(D(), kOrder.data()));
      if constexpr (from_input(kFirst + 2) == 0) {
        return pair;
      } else {
        return hn::IfThenElse(MaskOf<from_input(kFirst + 2)>(), Gather<kVector, kFirst + 2>(inputs),
                              pair);
      }
    }
  }

  template <int... kInputs, int... kOutputs>
  static HWY_INLINE void Move(const T* from, int64_t from_step, T* to, int64_t to_step,
                              std::integer_sequence<int, kInputs...> /*inputs*/,
                              std::integer_sequence<int, kOutputs...> /*outputs*/) {
    if constexpr (kFrom.vectors > 1 && !kFrom.planar) (FetchAhead(from + kInputs * from_step), ...);
    if constexpr (kTo.vectors > 1 && !kTo.planar) (FetchAhead(to + kOutputs * to_step), ...);
    const std::array<V, kFrom.vectors> inputs = {
        hn::MaskedLoad(Fields<kFrom, kInputs>(), D(), from + kInputs * from_step)...};
    (hn::BlendedStore(Gather<kOutputs>(inputs), Fields<kTo, kOutputs>(), D(),
                      to + kOutputs * to_step),
     ...);
  }
};

// Finds the Regrouper for records of `fields` that are `pitch` apart in the array, which is the
// source if `kIn`. The other side has no gaps.
template <bool kIn, bool kPlanar, int kPitch = kMostFields, int kFields = kPitch, class T>
HWY_INLINE bool Regroup(int64_t pitch, int64_t fields, const Lines<T>& lines, int64_t count) {
  if constexpr (kPitch == 1) {
    return false;
  } else if constexpr (kFields == 0) {
    return Regroup<kIn, kPlanar, kPitch - 1>(pitch, fields, lines, count);
  } else {
    if constexpr (kPlanar || kFields < kPitch) {
      if (pitch == kPitch && fields == kFields) {
        if (count < static_cast<int64_t>(hn::Lanes(hn::ScalableTag<T>()))) return false;
        constexpr Grouping kArray = {kPitch, false};
        constexpr Grouping kCompact = {kFields, kPlanar && kFields > 1};
        Regrouper<T, kIn ? kArray : kCompact, kIn ? kCompact : kArray>::Run(
            lines.from, lines.from_stride, lines.to, lines.to_stride, count);
        return true;
      }
    }
    return Regroup<kIn, kPlanar, kPitch, kFields - 1>(pitch, fields, lines, count);
  }
}

#else

// Elsewhere Highway's interleaved loads and stores serve, for records without gaps.
template <bool kIn, int kFields, class T>
bool Interleave(const T* from, T* to, int64_t line_stride, int64_t count) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  if (count < lanes) return false;
  for (int64_t next = 0; next < count; next += lanes) {
    const int64_t i = std::min(next, count - lanes);
    hn::Vec<decltype(d)> a, b, c, e;  // NOLINT(readability-isolate-declaration)
    if constexpr (kIn) {
      if constexpr (kFields == 2) hn::LoadInterleaved2(d, from + 2 * i, a, b);
      if constexpr (kFields == 3) hn::LoadInterleaved3(d, from + 3 * i, a, b, c);
      if constexpr (kFields == 4) hn::LoadInterleaved4(d, from + 4 * i, a, b, c, e);
      hn::StoreU(a, d, to + i);
      hn::StoreU(b, d, to + line_stride + i);
      if constexpr (kFields > 2) hn::StoreU(c, d, to + 2 * line_stride + i);
      if constexpr (kFields > 3) hn::StoreU(e, d, to + 3 * line_stride + i);
    } else {
      a = hn::LoadU(d, from + i);
      b = hn::LoadU(d, from + line_stride + i);
      if constexpr (kFields > 2) c = hn::LoadU(d, from + 2 * line_stride + i);
      if constexpr (kFields > 3) e = hn::LoadU(d, from + 3 * line_stride + i);
      if constexpr (kFields == 2) hn::StoreInterleaved2(a, b, d, to + 2 * i);
      if constexpr (kFields == 3) hn::StoreInterleaved3(a, b, c, d, to + 3 * i);
      if constexpr (kFields == 4) hn::StoreInterleaved4(a, b, c, e, d, to + 4 * i);
    }
  }
  return true;
}

// AVX2's masks keep a load off the gaps, but may still fault on them. So each gap that is masked
// has a later element, which is on a page that exists.
template <class T>
bool CopyEverySecond(const T* from, T* to, int64_t count) {
  if constexpr (HWY_TARGET == HWY_AVX2 && sizeof(T) >= 4) {
    const hn::ScalableTag<T> d;
    const int64_t lanes = hn::Lanes(d);
    if (count <= lanes) return false;
    const auto even = hn::MaskFromVec(hn::OddEven(hn::Zero(d), hn::Not(hn::Zero(d))));
    for (int64_t next = 0; next < count - 1; next += lanes) {
      const int64_t i = std::min(next, count - 1 - lanes);
      FetchAhead(from + 2 * i);
      const auto first = hn::MaskedLoad(even, d, from + 2 * i);
      const auto second = hn::MaskedLoad(even, d, from + 2 * i + lanes);
      hn::StoreU(hn::ConcatEven(d, second, first), d, to + i);
    }
    to[count - 1] = from[2 * (count - 1)];
    return true;
  }
  return false;
}

template <bool kIn, bool kPlanar, class T>
bool Regroup(int64_t pitch, int64_t fields, const Lines<T>& lines, int64_t count) {
  if (kIn && pitch == 2 && fields == 1) return CopyEverySecond(lines.from, lines.to, count);
  if (!kPlanar || pitch != fields) return false;
  const int64_t line_stride = kIn ? lines.to_stride : lines.from_stride;
  if (fields == 2) return Interleave<kIn, 2>(lines.from, lines.to, line_stride, count);
  if (fields == 3) return Interleave<kIn, 3>(lines.from, lines.to, line_stride, count);
  return fields == 4 && Interleave<kIn, 4>(lines.from, lines.to, line_stride, count);
}

#endif

// Copies records to or from ones with other gaps between them. False if the shape does not suit.
template <class T>
bool CopyRecords(const Lines<T>& lines) {
  const int64_t fields = lines.width;
  return (lines.to_stride == fields &&
          Regroup<true, false>(lines.from_stride, fields, lines, lines.height)) ||
         (lines.from_stride == fields &&
          Regroup<false, false>(lines.to_stride, fields, lines, lines.height)) ||
         Respace(lines);
}

// Transposes records into one line for each field if `kSplit`, and otherwise back.
template <bool kSplit, class T>
bool TransposeRecords(const Lines<T>& lines) {
  constexpr int64_t kPiece = 256;
  const int64_t fields = kSplit ? lines.width : lines.height;
  const int64_t count = kSplit ? lines.height : lines.width;
  const int64_t pitch = kSplit ? lines.from_stride : lines.to_stride;
  if (fields > kMostFields) return false;
  if (Regroup<kSplit, true>(pitch, fields, lines, count)) return true;

  // Other gaps go by way of a buffer that has none.
  std::array<T, kMostFields * kPiece> dense;
  const int64_t piece = std::min(count, kPiece);
  bool copied = pitch != fields;
  for (int64_t next = 0; copied && next < count; next += piece) {
    const int64_t i = std::min(next, count - piece);
    if constexpr (kSplit) {
      const Lines<T> split = {dense.data(), fields, lines.to + i, lines.to_stride, piece, fields};
      copied = Respace<T>({lines.from + i * pitch, pitch, dense.data(), fields, piece, fields}) &&
               Regroup<true, true>(fields, fields, split, piece);
    } else {
      const Lines<T> join = {lines.from + i, lines.from_stride, dense.data(), fields, fields,
                             piece};
      copied = Regroup<false, true>(fields, fields, join, piece) &&
               Respace<T>({dense.data(), fields, lines.to + i * pitch, pitch, piece, fields});
    }
  }
  return copied;
}

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
