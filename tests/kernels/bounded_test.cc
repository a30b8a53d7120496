// The reference's arithmetic is sound: whatever members of its operands' sets an operation gets,
// the result is in the set that it gives. And it is tight: exact operands give narrow sets.

#include "harness/bounded.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "gtest/gtest.h"
#include "harness/plain.h"
#include "harness/random.h"

namespace lanewise::harness {
namespace {

constexpr int kRounds = 3000;

template <class T>
T Draw(Random& random) {
  using Limits = std::numeric_limits<T>;
  if (random.OneIn(4)) {
    const T edge = random.Pick(std::array<T, 7>{0, 1, 2, Limits::max(), Limits::denorm_min(),
                                                Limits::infinity(), Limits::quiet_NaN()});
    return random.OneIn(2) ? edge : -edge;
  }
  const int64_t exponent = random.OneIn(8) ? random.Between(-140, 126) : random.Between(-2, 4);
  return Scalars::Narrow<T>(std::ldexp(2 * random.Unit() - 1, static_cast<int>(exponent)));
}

template <class T>
struct Operand {
  explicit Operand(Random& random) : member(Draw<T>(random)), set(Bound<T>::Of(member)) {
    while (!random.OneIn(2)) set.Include(Draw<T>(random));
  }

  T member;
  Bound<T> set;
};

// `operation(arithmetic, a, b)` is written once, for both arithmetics.
template <class T, class Operation>
void ExpectSound(const char* name, const Operation& operation) {
  Random random(0);
  for (int round = 0; round < kRounds; ++round) {
    const Operand<T> a(random);
    const Operand<T> b(random);
    const auto result = operation(Plain(), a.member, b.member);
    const auto set = operation(Bounded(), a.set, b.set);
    ASSERT_TRUE(set.Contains(result))
        << name << " of " << a.member << " in [" << a.set.lo << ", " << a.set.hi << "] and "
        << b.member << " in [" << b.set.lo << ", " << b.set.hi << "] is " << result << ", not in ["
        << set.lo << ", " << set.hi << "]";
  }
}

#define EXPECT_SOUND(T, ...) \
  ExpectSound<T>(#__VA_ARGS__, [](auto m, auto a, [[maybe_unused]] auto b) { return __VA_ARGS__; })

template <class T>
void ExpectSoundOnNumbers() {
  EXPECT_SOUND(T, m.Add(a, b));
  EXPECT_SOUND(T, m.Sub(a, b));
  EXPECT_SOUND(T, m.Mul(a, b));
  EXPECT_SOUND(T, m.Pow(a, b));
  EXPECT_SOUND(T, m.Neg(a));
  EXPECT_SOUND(T, m.Abs(a));
  EXPECT_SOUND(T, m.Sign(a));
  EXPECT_SOUND(T, m.Minimum(a, b));
  EXPECT_SOUND(T, m.Maximum(a, b));
  EXPECT_SOUND(T, m.Ne(a, b));
  EXPECT_SOUND(T, m.Where(m.Lt(a, b), b, a));
  EXPECT_SOUND(T, m.template Cast<bool>(a));
  EXPECT_SOUND(T, m.template Cast<uint8_t>(a));
  EXPECT_SOUND(T, m.template Cast<F16>(a));
  EXPECT_SOUND(T, m.template Cast<BF16>(a));
}

TEST(Bounded, IsSoundOnFloats) {
  ExpectSoundOnNumbers<float>();
  EXPECT_SOUND(float, m.Div(a, b));
  EXPECT_SOUND(float, m.Fma(a, b, a));
  EXPECT_SOUND(float, m.CopySign(a, b));
  EXPECT_SOUND(float, m.Sqrt(a));
  EXPECT_SOUND(float, m.Round(a));
  EXPECT_SOUND(float, m.IsFinite(a));
  EXPECT_SOUND(float, m.Exp(a));
  EXPECT_SOUND(float, m.Log(a));
  EXPECT_SOUND(float, m.Log1p(a));
  EXPECT_SOUND(float, m.Sin(a));
  EXPECT_SOUND(float, m.Cos(a));
}

TEST(Bounded, IsSoundOnIntegers) {
  ExpectSoundOnNumbers<int64_t>();
  EXPECT_SOUND(int64_t, m.FloorDiv(a, b));
  EXPECT_SOUND(int64_t, m.ShiftLeft(a, b));
  EXPECT_SOUND(int64_t, m.Xor(a, m.Not(b)));
}

TEST(Bounded, AllowsAProductToBeFusedOrNot) {
  Random random(0);
  for (int round = 0; round < kRounds; ++round) {
    const Operand<float> a(random);
    const Operand<float> b(random);
    const float c = random.OneIn(2) ? a.member * b.member : Draw<float>(random);
    const auto set = Bounded::Add(Bounded::Neg(Bounded::Mul(a.set, b.set)), Bounded::Load(c));
    ASSERT_TRUE(set.Contains(c - a.member * b.member)) << round;
    ASSERT_TRUE(set.Contains(std::fma(-a.member, b.member, c))) << round;
  }
}

template <class Bounding, class Reducer>
void ExpectSoundReducer() {
  Random random(0);
  for (int round = 0; round < kRounds; ++round) {
    Bounding bounding;
    Reducer reducer;
    for (int64_t terms = random.Between(1, 5); terms > 0; --terms) {
      const Operand<float> term(random);
      bounding.Add(term.set);
      reducer.Add(term.member);
    }
    ASSERT_TRUE(bounding.Result().Contains(reducer.Result())) << round;
  }
}

TEST(Bounded, IsSoundOnReductions) {
  ExpectSoundReducer<Bounded::Sum<float>, Plain::Sum<float>>();
  ExpectSoundReducer<Bounded::RoundedSum<float>, Plain::RoundedSum<float>>();
  ExpectSoundReducer<Bounded::Max<float>, Plain::Max<float>>();
  ExpectSoundReducer<Bounded::Argmax<float>, Plain::Argmax<float>>();
  ExpectSoundReducer<Bounded::Argmin<float>, Plain::Argmin<float>>();
}

TEST(Bounded, IsTight) {
  const auto third = Bounded::Div(Bounded::Load(1.0F), Bounded::Load(3.0F));
  EXPECT_TRUE(third.IsPoint());
  EXPECT_TRUE(Bounded::Add(Bounded::Mul(third, Bounded::Load(2.0F)), third).IsPoint());
  EXPECT_TRUE(Bounded::Exp(Bounded::Load(0.0F)).IsPoint());

  const auto e = Bounded::Exp(Bounded::Load(1.0F));  // 0x1.5bf0a8b1p1
  EXPECT_EQ(e.lo, 0x1.5bf0a4p1F);
  EXPECT_EQ(e.hi, 0x1.5bf0aep1F);
}

}  // namespace
}  // namespace lanewise::harness
