#include "runtime/target.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <string>
#include <vector>

#include "runtime/simd/config.h"
#include "runtime/cached.h"
#include "runtime/cpu_info.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/target.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

int VectorBytes() { return static_cast<int>(hn::Lanes(hn::ScalableTag<uint8_t>())); }

void DescribeInstructions(Capabilities& capabilities) {
  capabilities.fma = HWY_NATIVE_FMA;
  capabilities.bf16_dot = HWY_NATIVE_DOT_BF16;
  capabilities.int8_dot = (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL) ||
                          (HWY_TARGET & (HWY_NEON_BF16 | HWY_ALL_SVE)) != 0;
}

}  // namespace
}  // namespace lanewise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_ARCH_X86
#include "hwy/x86_cpuid.h"
#endif

namespace lanewise {
namespace {

HWY_EXPORT(VectorBytes);
HWY_EXPORT(DescribeInstructions);

int64_t DetectedBits() {
  int64_t bits = hwy::SupportedTargets();
  // Highway reports AVX3_ZEN4 on AMD alone, though AVX3_SPR has all its instructions.
  if ((bits & HWY_AVX3_SPR) != 0) bits |= HWY_AVX3_ZEN4;
  // Whatever the compiler was allowed to assume holds, or this code could not run.
  return bits | HWY_ENABLED_BASELINE;
}

// Highway does not look for it.
bool HasAmx() {
#if HWY_ARCH_X86
  constexpr uint32_t kBF16TilesAndInt8 = 1U << 22 | 1U << 24 | 1U << 25;
  uint32_t registers[4];
  hwy::x86::Cpuid(7, 0, registers);
  return (registers[3] & kBF16TilesAndInt8) == kBF16TilesAndInt8;
#else
  return false;
#endif
}

int TableIndex(int64_t bit) {
  if (std::has_single_bit(uint64_t{HWY_TARGETS})) return 0;  // The table has one entry.
  hwy::ChosenTarget chosen;
  chosen.Update(bit);
  return static_cast<int>(chosen.GetIndex());
}

struct TargetLists {
  std::vector<Target> compiled;
  std::vector<Target> supported;
};

TargetLists ListTargets() {
  TargetLists lists;
  const int64_t detected = DetectedBits();
  // Highway gives better targets lower bits.
  for (int64_t rest = HWY_TARGETS; rest != 0; rest &= rest - 1) {
    const int64_t bit = rest & -rest;
    Target target = {.name = bit == HWY_NEON_WITHOUT_AES ? "NEON" : hwy::TargetName(bit),
                     .bit = bit,
                     .index = TableIndex(bit),
                     .vector_bytes = 0,
                     .amx = false};
    if ((detected & bit) != 0) {
      target.vector_bytes = HWY_DISPATCH_TABLE(VectorBytes)[target.index]();
      target.amx = bit == HWY_AVX3_ZEN4 && HasAmx();
      lists.supported.push_back(target);
    }
    lists.compiled.push_back(target);
  }
  return lists;
}

const Target* FindByName(std::span<const Target> targets, std::string_view name) {
  const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : int{c}; };
  for (const Target& target : targets) {
    if (std::ranges::equal(target.name, name, {}, upper, upper)) return &target;
  }
  return nullptr;
}

Status AbsentTarget(std::string_view source, std::string_view name) {
  std::string present;
  for (const Target& target : SupportedTargets()) {
    present.append(present.empty() ? "" : ", ").append(target.name);
  }
  const bool compiled = FindByName(CompiledTargets(), name) != nullptr;
  return Error(StatusCode::kNotFound, source, " '", name, "' ",
               compiled ? "does not run on this CPU" : "is not in this build",
               "; the targets present are ", present);
}

struct DefaultTarget {
  const Target* target;
  Status status;  // Why `target` is null.
};

DefaultTarget ChooseDefault() {
  const char* name = std::getenv("LANEWISE_TARGET");
  if (name == nullptr || *name == '\0') return {&SupportedTargets().front(), {}};
  const Target* target = FindByName(SupportedTargets(), name);
  return {target, target != nullptr ? Status() : AbsentTarget("LANEWISE_TARGET", name)};
}

Capabilities DescribeCpu() {
  const CpuInfo& info = Cached<ReadCpuInfo>();
  Capabilities capabilities = {};
  HWY_DISPATCH_TABLE(DescribeInstructions)[SupportedTargets().front().index](capabilities);
  capabilities.amx = SupportedTargets().front().amx;
  capabilities.atomic_64 = std::atomic<int64_t>::is_always_lock_free;
#if HWY_ARCH_X86
  __builtin_cpu_init();
  capabilities.false_dependences = __builtin_cpu_is("amdfam19h");
#endif
  capabilities.l1_bytes = info.l1_bytes;
  capabilities.l2_bytes = info.l2_bytes;
  capabilities.l3_bytes = info.last_level_bytes;
  capabilities.cpu = info.model;
  return capabilities;
}

}  // namespace

std::span<const Target> CompiledTargets() { return Cached<ListTargets>().compiled; }
std::span<const Target> SupportedTargets() { return Cached<ListTargets>().supported; }

Status FindTarget(std::string_view name, const Target*& target) {
  if (name.empty()) {
    const DefaultTarget& chosen = Cached<ChooseDefault>();
    target = chosen.target;
    return target != nullptr ? Status() : chosen.status;
  }
  target = FindByName(SupportedTargets(), name);
  return target != nullptr ? Status() : AbsentTarget("target", name);
}

const Capabilities& CpuCapabilities() { return Cached<DescribeCpu>(); }

}  // namespace lanewise
#endif  // HWY_ONCE
