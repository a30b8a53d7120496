// Chooses the Highway targets that Lanewise compiles. Include it before any Highway header.
#pragma once

#if defined(__FAST_MATH__)
#error "Lanewise's numeric contract does not hold under -ffast-math"
#endif

// The targets that earn their compile time. Each list ends with a baseline that runs anywhere.
// A build may define its own LANEWISE_TARGETS, which must include the baseline. In a file whose
// list is shorter than the runtime's, HWY_EXPORT leaves the other targets' entries null, and with
// just one target it makes a table of one entry, which Target::index does not fit.
#ifndef LANEWISE_TARGETS
#if defined(__x86_64__)
#define LANEWISE_TARGETS (HWY_AVX3_ZEN4 | HWY_AVX3 | HWY_AVX2 | HWY_SSE2)
#elif defined(__aarch64__)
#define LANEWISE_TARGETS (HWY_SVE | HWY_NEON_BF16 | HWY_NEON_WITHOUT_AES)
#elif defined(__riscv)
#define LANEWISE_TARGETS (HWY_RVV | HWY_EMU128)
#else
#define LANEWISE_TARGETS HWY_EMU128
#endif
#endif

#ifdef HWY_TARGETS
#error "Include runtime/simd/config.h before any Highway header"
#endif
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(LANEWISE_TARGETS))

// Keeps the targets that a flag such as -march=native makes redundant. Otherwise files compiled
// with different flags would disagree about which entries of a dispatch table are filled.
#ifndef HWY_COMPILE_ALL_ATTAINABLE
#define HWY_COMPILE_ALL_ATTAINABLE
#endif

#include "hwy/detect_targets.h"

#if HWY_ENABLED_BASELINE == 0
#error "LANEWISE_TARGETS lacks a baseline that this compiler supports (EMU128 needs clang)"
#elif HWY_TARGETS != (LANEWISE_TARGETS)
#error "The compiler drops one of LANEWISE_TARGETS: use clang 22, or define a shorter list"
#endif
