// Elementary functions of f32 and f64 vectors, in lanewise::HWY_NAMESPACE::math. Include
// runtime/simd/config.h first.
//
// Each is within 3 ULP over its whole domain and gives C's results for special values. A lane's
// result depends on that lane alone, and has the same bits on every target with FMA (NaN payloads
// aside). docs/math.md has the measured errors.
//
// A long function may be given one `pause`. It calls that half way, on two vectors that its first
// half has made, which lets a loop run the halves apart (runtime/simd/phases-inl.h).
#if defined(LANEWISE_SIMD_MATH_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_MATH_INL_H_
#undef LANEWISE_SIMD_MATH_MATH_INL_H_
#else
#define LANEWISE_SIMD_MATH_MATH_INL_H_
#endif

#include "runtime/simd/math/erf-inl.h"
#include "runtime/simd/math/exp-inl.h"
#include "runtime/simd/math/log-inl.h"
#include "runtime/simd/math/pow-inl.h"
#include "runtime/simd/math/tanh-inl.h"
#include "runtime/simd/math/trig-inl.h"

#endif
