// The instruction sets that kernels are compiled for, and what this CPU can do.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/status.h"

namespace lanewise {

struct Target {
  std::string_view name;  // "AVX3", "SVE", ...
  int64_t bit;            // Highway's HWY_AVX3, HWY_SVE, ...
  int index;              // Of this target's entry in a table that HWY_EXPORT made.
  int vector_bytes;       // On this CPU; 0 if it cannot run the target.
  bool amx;               // On this CPU, its matrix products may use Intel's matrix unit.
};

// The targets in this binary, and those of them that this CPU can run. Best first.
std::span<const Target> CompiledTargets();
std::span<const Target> SupportedTargets();

// Finds the supported target called `name`, in any letter case, or lists those present. An empty
// name means the default: LANEWISE_TARGET if it is set, else the best. Cheap after the first call.
Status FindTarget(std::string_view name, const Target*& target);

struct Capabilities {
  bool fma;        // Of the best target.
  bool bf16_dot;   // Likewise.
  bool int8_dot;   // Likewise.
  bool amx;        // Likewise.
  bool atomic_64;  // 64-bit atomics are lock-free.
  // A 64-byte load waits for an earlier store that has the same low address bits. Measured on Zen
  // 4, and not on Zen 5.
  bool false_dependences;
  int64_t l1_bytes;      // Data cache of one core.
  int64_t l2_bytes;      // Likewise.
  int64_t l3_bytes;      // The last level, shared.
  std::string_view cpu;  // A model name for people.
};

const Capabilities& CpuCapabilities();

// How much of the last level of cache a call can count on. One of hundreds of MiB is shared by
// dozens of cores, often those of other virtual machines, and serves each little faster than
// memory.
inline int64_t UsableL3Bytes() { return std::min(CpuCapabilities().l3_bytes, int64_t{32} << 20); }

}  // namespace lanewise
