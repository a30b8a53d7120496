// Keeps the numeric contract in a file whose compiler flags are someone else's. Include it first:
// g++ does not inline a function that was declared under other options.
#pragma once

#if __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__)
#error "Lanewise's numeric contract does not hold under -ffast-math, or any of the flags it implies"
#endif

// By default both compilers fuse a multiply and an add where they see fit.
#if defined(__clang__)
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif
