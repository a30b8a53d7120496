// Goes before a generated reference, to compile only its plain loops, in their best case.
#pragma once

#include <bit>
#include <type_traits>

#include "harness/loops.h"

namespace lanewise::harness {

class Peer : public Plain {
 public:
#ifdef __aarch64__  // Every Arm CPU converts f16.
  using Plain::Load;
  static float Load(F16 element) { return __builtin_bit_cast(__fp16, element); }

  template <class T, class V>
  static T Store(V value) {
    if constexpr (std::is_same_v<T, F16> && std::is_same_v<V, float>) {
      const __fp16 half = value;
      return std::bit_cast<F16>(half);
    } else {
      return Plain::Store<T>(value);
    }
  }

  template <class T, class V>
  static auto Cast(V a) {
    return Load(Store<T>(a));
  }
#endif

  // A float sum is worth vectorising only if it may be reordered.
  template <class T>
  class AnyOrderSum {
   public:
    void Add(T value) {
#pragma clang fp reassociate(on)
      total_ += value;
    }
    T Result() const { return total_; }

   private:
    T total_ = 0;
  };

  template <class T>
  using Sum = std::conditional_t<std::is_floating_point_v<T>, AnyOrderSum<T>, Plain::Sum<T>>;
};

}  // namespace lanewise::harness

#define Bounded Peer
#define Plain Peer

#ifdef LANEWISE_VECTORISE
#undef LANEWISE_SCALAR_LOOP
#define LANEWISE_SCALAR_LOOP
#endif
