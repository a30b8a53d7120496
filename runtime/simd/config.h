// Chooses the Highway targets that Lanewise compiles. Include it before any Highway header.
#pragma once

#if defined(__FAST_MATH__)
#error "Lanewise's numeric contract does not hold under -ffast-math"
#endif

// The targets that earn their compile time. Each list ends with a baseline that runs anywhere.
// A build may define its own LANEWISE_TARGETS, which must include the baseline.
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

#define HWY_DISABLED_TARGETS (~(LANEWISE_TARGETS))

#include "hwy/detect_targets.h"

#if HWY_TARGETS != (LANEWISE_TARGETS)
#error "This compiler drops one of LANEWISE_TARGETS: SVE needs clang 22, and RVV clang 19"
#endif
