#pragma once

#include <array>
#include <cstdint>

namespace lanewise {

// A sum of doubles with no rounding at all: one fixed-point number as wide as their whole range.
class ExactSum {
 public:
  // At most 2^30 of these may come between merges.
  void Add(double value);
  void Merge(const ExactSum& other);

  // The nearest float or double, ties to even. A float needs every term to be a multiple of 2^-149.
  template <class T>
  T Round() const;

 private:
  static constexpr int kDigitBits = 32;
  static constexpr int kDigits = 69;  // 2,098 bits of range, 64 of carries, and the sign.

  static constexpr int kTermDigits = 6;  // The most that one term and its carries reach.

  // Brings all digits in use but the top one into [0, 2^32).
  void Carry();

  std::array<int64_t, kDigits> digits_ = {};  // The first counts multiples of 2^-1074.
  double non_finite_ = 0;                     // The sum of infinities and NaNs.
  int first_ = kDigits;  // Digits outside [first_, end_) are 0. Most sums use only a few.
  int end_ = 0;
};

}  // namespace lanewise
