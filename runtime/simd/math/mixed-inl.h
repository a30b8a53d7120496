// Operations whose operands may be vectors or scalars.
//
// RVV's instructions take one operand from a scalar register, but clang does not use that form for
// a vector that Highway has filled with one value. Each such vector would then hold a whole group
// of registers, of which a loop may have only seven. Elsewhere these are Highway's operations.
#if defined(LANEWISE_SIMD_MATH_MIXED_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEWISE_SIMD_MATH_MIXED_INL_H_
#undef LANEWISE_SIMD_MATH_MIXED_INL_H_
#else
#define LANEWISE_SIMD_MATH_MIXED_INL_H_
#endif

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace lanewise::HWY_NAMESPACE::mixed {

namespace hn = hwy::HWY_NAMESPACE;

// Stands for a vector with `value` in every lane.
template <class D>
struct Scalar {
  hn::TFromD<D> value;
};

template <class A>
inline constexpr bool kIsScalar = false;
template <class D>
inline constexpr bool kIsScalar<Scalar<D>> = true;

// An operand as a vector. A mask stays as it is.
template <class A>
HWY_INLINE A Vector(A a) {
  return a;
}

template <class D>
HWY_INLINE hn::Vec<D> Vector(Scalar<D> a) {
  return hn::Set(D(), a.value);
}

// Each of these defines NAME, given RVV's instructions for floats and for signed integers.
#undef LANEWISE_SCALAR_FORM
#undef LANEWISE_BINARY
#undef LANEWISE_FUSED
#if HWY_TARGET == HWY_RVV
#define LANEWISE_SCALAR_FORM(CONDITION, FLOAT, INTEGER, VECTOR, ...)       \
  if constexpr (CONDITION) {                                               \
    const hn::DFromV<decltype(Vector(VECTOR))> d;                          \
    if constexpr (hwy::IsFloat<hn::TFromD<decltype(d)>>()) {               \
      return __riscv_##FLOAT(Vector(VECTOR), __VA_ARGS__, hn::Lanes(d));   \
    } else {                                                               \
      return __riscv_##INTEGER(Vector(VECTOR), __VA_ARGS__, hn::Lanes(d)); \
    }                                                                      \
  }
#else
#define LANEWISE_SCALAR_FORM(...)
#endif

// The second pair of instructions is for a scalar on the left.
#define LANEWISE_BINARY(NAME, FLOAT, INTEGER, LEFT_FLOAT, LEFT_INTEGER)      \
  template <class A, class B>                                                \
  HWY_INLINE auto NAME(A a, B b) {                                           \
    LANEWISE_SCALAR_FORM(kIsScalar<B>, FLOAT, INTEGER, a, b.value)           \
    LANEWISE_SCALAR_FORM(kIsScalar<A>, LEFT_FLOAT, LEFT_INTEGER, b, a.value) \
    return hn::NAME(Vector(a), Vector(b));                                   \
  }

// Only a factor can stay a scalar.
#define LANEWISE_FUSED(NAME, FLOAT, INTEGER)                                  \
  template <class A, class B, class C>                                        \
  HWY_INLINE auto NAME(A a, B b, C c) {                                       \
    LANEWISE_SCALAR_FORM(kIsScalar<A>, FLOAT, INTEGER, c, a.value, Vector(b)) \
    LANEWISE_SCALAR_FORM(kIsScalar<B>, FLOAT, INTEGER, c, b.value, Vector(a)) \
    return hn::NAME(Vector(a), Vector(b), Vector(c));                         \
  }

// `none` marks an operation that never has that kind of operand.
LANEWISE_BINARY(Add, vfadd, vadd, vfadd, vadd)
LANEWISE_BINARY(Sub, vfsub, vsub, vfrsub, vrsub)
LANEWISE_BINARY(Mul, vfmul, vmul, vfmul, vmul)
LANEWISE_BINARY(Div, vfdiv, none, vfrdiv, none)
LANEWISE_BINARY(And, none, vand, none, vand)
LANEWISE_BINARY(Or, none, vor, none, vor)
LANEWISE_BINARY(Xor, none, vxor, none, vxor)
LANEWISE_BINARY(Eq, vmfeq, vmseq, vmfeq, vmseq)
LANEWISE_BINARY(Lt, vmflt, vmslt, vmfgt, vmsgt)
LANEWISE_BINARY(Gt, vmfgt, vmsgt, vmflt, vmslt)
LANEWISE_BINARY(Le, vmfle, vmsle, vmfge, vmsge)
LANEWISE_FUSED(MulAdd, vfmacc, vmacc)
LANEWISE_FUSED(NegMulAdd, vfnmsac, vnmsac)
LANEWISE_FUSED(MulSub, vfmsac, none)

template <class M, class A, class B>
HWY_INLINE auto IfThenElse(M mask, A yes, B no) {
  LANEWISE_SCALAR_FORM(kIsScalar<A>, vfmerge, vmerge, no, yes.value, mask)
  LANEWISE_SCALAR_FORM(kIsScalar<B>, vfmerge, vmerge, yes, no.value, hn::Not(mask))
  return hn::IfThenElse(mask, Vector(yes), Vector(no));
}

}  // namespace lanewise::HWY_NAMESPACE::mixed
HWY_AFTER_NAMESPACE();

#endif
