// Runs a long body as several short loops over a block of vectors.
//
// An instruction waits in the CPU's scheduler until its operands are ready. In a long chain they
// wait so long that the scheduler fills up, and most pipes idle. So generators/phases.py marks
// where to cut the chain, and each phase leaves its values in L1 for the next:
//
//   const auto u = at.Carry(After<0, /*kSlot=*/0>(), op.Mul(...));
//
// Every phase is the whole body. The compiler drops what a phase does not need, and what was not
// carried is computed again, so no choice of cuts can change a result.
#if defined(LANEWISE_RUNTIME_SIMD_PHASES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_RUNTIME_SIMD_PHASES_INL_H_
#undef LANEWISE_RUNTIME_SIMD_PHASES_INL_H_
#else
#define LANEWISE_RUNTIME_SIMD_PHASES_INL_H_
#endif

#include <array>
#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "runtime/simd/cursor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {

// How many phases a body has, and how many vectors it carries between them.
template <int kPhases, int kSlots>
struct Phases {};

// The same for a chain that AVX-512, with its fewer instructions, runs faster whole.
template <int kPhases, int kSlots>
using MarginalPhases = Phases<HWY_TARGET == HWY_AVX2 ? kPhases : 1, kSlots>;

// Marks a value that is made in `kPhase`.
template <int kPhase, int kSlot>
struct After {};

// The other targets have not been measured.
inline constexpr bool kRunsPhases = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

// Enough to outlast a chain, and few enough that what they carry stays in L1.
template <int kSlots>
inline constexpr int64_t kBlockVectors = kSlots <= 8 ? 32 : 16;

// What the phases leave for each other about one vector.
template <int kSlots>
struct alignas(HWY_MAX_BYTES) Carried {
  std::array<std::array<std::byte, HWY_MAX_BYTES>, kSlots> slots;
};

// A cursor on a whole vector, in one phase. Only the last stores and folds. The phase is a constant
// once the body is inlined; as part of the type, it would take much longer to compile.
template <class Whole, int kPhases, int kSlots>
struct InPhase : Whole {
  int now;
  Carried<kSlots>* carried;

  template <int kPhase, int kSlot, class V>
  HWY_INLINE V Carry(After<kPhase, kSlot> /*mark*/, V value) const {
    return Carry(kPhase, kSlot, value);
  }

  template <class V>
  HWY_INLINE V Carry(int phase, int slot, V value) const {
    const hn::DFromV<V> d;
    auto* lanes = reinterpret_cast<hn::TFromV<V>*>(carried->slots[slot].data());
    if (now == phase) hn::Store(value, d, lanes);
    return now > phase ? hn::Load(d, lanes) : value;
  }

  // For a cut within a math function, whose vectors go in the slots from `kSlot` on.
  template <int kPhase, int kSlot>
  HWY_INLINE auto Pause(After<kPhase, kSlot> /*mark*/) const {
    return [this](auto&... vectors) LANEWISE_INLINE {
      int slot = kSlot;
      ((vectors = this->Carry(kPhase, slot++, vectors)), ...);
    };
  }

  // clang-format off
  template <class Slot, class V> HWY_INLINE void Store(const Slot& slot, V value) const { if (now == kPhases - 1) Whole::Store(slot, value); }
  template <class Slot, class V> HWY_INLINE void Write(const Slot& slot, V value) const { if (now == kPhases - 1) Whole::Write(slot, value); }
  template <class Slot> HWY_INLINE void Prefetch(const Slot& slot, Fetch fetch) const { if (now == 0) Whole::Prefetch(slot, fetch); }
  template <class V, class... A> HWY_INLINE void Sum(V& total, A... a) const { if (now == kPhases - 1) Whole::Sum(total, a...); }
  template <class V, class A> HWY_INLINE void Max(V& peak, A a) const { if (now == kPhases - 1) Whole::Max(peak, a); }
  template <class V, class A> HWY_INLINE void Min(V& least, A a) const { if (now == kPhases - 1) Whole::Min(least, a); }
  template <class V, class A> HWY_INLINE void MaxMagnitude(V& peak, A a) const { if (now == kPhases - 1) Whole::MaxMagnitude(peak, a); }
  // clang-format on
};

}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
