#include "runtime/driver/gather.h"

#include <cstring>

#include "runtime/simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/driver/gather.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "runtime/driver/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

HWY_INLINE int64_t PositionAt(const std::byte* address) {
  int64_t position;
  std::memcpy(&position, address, sizeof(position));
  return position;
}

template <class Copy>
HWY_INLINE void ForRuns(const GatherJob job, const Copy& copy) {
  HWY_UNROLL(2)
  for (int64_t i = 0; i < job.count; ++i) {
    const int64_t position = PositionAt(job.positions + i * job.positions_step);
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

// It does not compare, which SSE2 cannot in 64 bits.
bool AreAllBelowForTarget(const std::byte* positions, int64_t count, int64_t size) {
  const hn::ScalableTag<int64_t> d;
  const hn::Repartition<uint8_t, decltype(d)> d8;
  const int64_t lanes = hn::Lanes(d);
  const auto last = hn::Set(d, size - 1);
  auto signs = hn::Zero(d);
  int64_t i = 0;
  HWY_UNROLL(2)
  for (; i + lanes <= count; i += lanes) {
    const auto* from = reinterpret_cast<const uint8_t*>(positions + i * sizeof(int64_t));
    const auto position = hn::BitCast(d, hn::LoadU(d8, from));
    signs = hn::Or(signs, hn::Or(position, hn::Sub(last, position)));
  }
  HWY_UNROLL(1)
  for (; i < count; ++i) {
    const int64_t position = PositionAt(positions + i * sizeof(int64_t));
    if (position < 0 || position >= size) return false;
  }
  return hn::AllFalse(d, hn::IsNegative(signs));
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise {

HWY_EXPORT(GatherRunsForTarget);
HWY_EXPORT(AreAllBelowForTarget);

void GatherRuns(const Target& target, const GatherJob& job) {
  HWY_DISPATCH_TABLE(GatherRunsForTarget)[target.index](job);
}

bool AreAllBelow(const Target& target, const std::byte* positions, int64_t count, int64_t size) {
  return HWY_DISPATCH_TABLE(AreAllBelowForTarget)[target.index](positions, count, size);
}

}  // namespace lanewise
#endif
