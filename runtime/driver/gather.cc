#include "runtime/driver/gather.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/gather.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "runtime/driver/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

template <class Copy>
HWY_INLINE void ForRuns(const GatherJob job, const Copy& copy) {
  HWY_UNROLL(2)
  for (int64_t i = 0; i < job.count; ++i) {
    const int64_t position = Reader<int64_t>()(job.positions + i * job.positions_step);
    copy(reinterpret_cast<uint8_t*>(job.to + i * job.to_step),
         reinterpret_cast<const uint8_t*>(job.table + i * job.table_step + position * job.stride));
  }
}

// For runs of at most two pieces, which then overlap.
template <size_t kPiece>
void GatherShort(const GatherJob& job) {
  const auto bytes = static_cast<size_t>(job.bytes);
  if (bytes == kPiece) {
    ForRuns(job, [](uint8_t* to, const uint8_t* from) HWY_ATTR { std::memcpy(to, from, kPiece); });
  } else if constexpr (kPiece > 1) {
    if (bytes < kPiece) return GatherShort<kPiece / 2>(job);
    ForRuns(job, [last = bytes - kPiece](uint8_t* to, const uint8_t* from) HWY_ATTR {
      std::memcpy(to, from, kPiece);
      std::memcpy(to + last, from + last, kPiece);
    });
  }
}

void GatherRunsForTarget(const GatherJob& job) {
  const int64_t bytes = job.bytes;
  if (bytes <= 64) return GatherShort<32>(job);
  if constexpr (HWY_ARCH_X86) {
    if (job.streams && (reinterpret_cast<intptr_t>(job.to) | job.to_step | bytes) % 64 == 0) {
      return ForRuns(job, [bytes](uint8_t* to, const uint8_t* from) HWY_ATTR {
        const hn::ScalableTag<uint8_t> d;
        for (int64_t i = 0; i < bytes; i += hn::Lanes(d))
          hn::Stream(hn::LoadU(d, from + i), d, to + i);
      });
    }
  }
  // The C library's memcpy is slow for a few thousand bytes on AMD CPUs.
  ForRuns(job, [bytes](uint8_t* to, const uint8_t* from) HWY_ATTR {
    FillLines(hn::CappedTag<uint8_t, 64>(), Lines<uint8_t>{from, 0, to, 0, 1, bytes},
              [](auto d, const uint8_t* run, int64_t i) HWY_ATTR { return hn::LoadU(d, run + i); });
  });
}

template <class T, class Read>
void GatherElementsAs(const GatherJob job, Read read) {
  const auto gather = [&](int64_t table_step, int64_t positions_step, int64_t stride) HWY_ATTR
      __attribute__((always_inline)) {
        const auto element = [&](int64_t i) HWY_ATTR {
          return job.table + i * table_step + read(job.positions + i * positions_step) * stride;
        };
        HWY_UNROLL(1)
        for (int64_t i = Collect<T>(job.to, job.count, element); i < job.count; ++i) {
          std::memcpy(job.to + i * sizeof(T), element(i), sizeof(T));
        }
      };
  // As constants, the usual strides cost no instructions.
  if (job.table_step == 0 && job.positions_step == Read::kBytes && job.stride == sizeof(T)) {
    return gather(0, Read::kBytes, sizeof(T));
  }
  gather(job.table_step, job.positions_step, job.stride);
}

void GatherElementsForTarget(DType position_type, const GatherJob& job) {
  WithReader(position_type, [&](auto read) HWY_ATTR {
    if (job.bytes == 1) return GatherElementsAs<uint8_t>(job, read);
    if (job.bytes == 2) return GatherElementsAs<uint16_t>(job, read);
    if (job.bytes == 4) return GatherElementsAs<uint32_t>(job, read);
    return GatherElementsAs<uint64_t>(job, read);
  });
}

template <class T>
bool AreAllBelowAs(const std::byte* positions, int64_t count, int64_t size, Reader<T> read) {
  const hn::ScalableTag<T> d;
  const hn::Repartition<uint8_t, decltype(d)> d8;
  const int64_t lanes = hn::Lanes(d);
  if (size == 0) return count == 0;
  const auto last =
      hn::Set(d, static_cast<T>(std::min<int64_t>(size - 1, std::numeric_limits<T>::max())));
  auto faults = hn::Zero(d);
  int64_t i = 0;
  HWY_UNROLL(2)
  for (; i + lanes <= count; i += lanes) {
    const auto* from = reinterpret_cast<const uint8_t*>(positions + i * sizeof(T));
    const auto position = hn::BitCast(d, hn::LoadU(d8, from));
    // A sign marks a fault, since SSE2 cannot compare in 64 bits. Without signs, any bit does.
    if constexpr (std::is_signed_v<T>) {
      faults = hn::Or3(faults, position, hn::Sub(last, position));
    } else {
      faults = hn::Or(faults, hn::SaturatedSub(position, last));
    }
  }
  HWY_UNROLL(1)
  for (; i < count; ++i) {
    const int64_t position = read(positions + i * sizeof(T));
    if (position < 0 || position >= size) return false;
  }
  if constexpr (std::is_signed_v<T>) {
    return hn::AllFalse(d, hn::IsNegative(faults));
  } else {
    return hn::AllTrue(d, hn::Eq(faults, hn::Zero(d)));
  }
}

bool AreAllBelowForTarget(DType dtype, const std::byte* positions, int64_t count, int64_t size) {
  bool are_below = false;
  WithReader(dtype,
             [&](auto read) HWY_ATTR { are_below = AreAllBelowAs(positions, count, size, read); });
  return are_below;
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(GatherRunsForTarget);
HWY_EXPORT(GatherElementsForTarget);
HWY_EXPORT(AreAllBelowForTarget);

void GatherRuns(const Target& target, const GatherJob& job) {
  HWY_DISPATCH_TABLE(GatherRunsForTarget)[target.index](job);
}

void GatherElements(const Target& target, DType position_type, const GatherJob& job) {
  HWY_DISPATCH_TABLE(GatherElementsForTarget)[target.index](position_type, job);
}

bool AreAllBelow(const Target& target, DType dtype, const std::byte* positions, int64_t count,
                 int64_t size) {
  return HWY_DISPATCH_TABLE(AreAllBelowForTarget)[target.index](dtype, positions, count, size);
}

}  // namespace lanewise
#endif
