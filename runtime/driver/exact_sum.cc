#include "runtime/driver/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lanewise {
namespace {

constexpr int64_t kDigitMask = 0xFFFFFFFF;
constexpr int kLeastExponent = -1074;

}  // namespace

void ExactSum::Add(double value) {
  if (value == 0) return;
  if (!std::isfinite(value)) {
    non_finite_ += value;
    return;
  }
  const auto bits = std::bit_cast<int64_t>(value);
  const int64_t exponent = (bits >> 52) & 0x7FF;
  const int64_t magnitude = (bits & ((int64_t{1} << 52) - 1)) | (exponent > 0 ? 1LL << 52 : 0);
  const int64_t position = std::max<int64_t>(exponent - 1, 0);
  const __int128 shifted = __int128{bits < 0 ? -magnitude : magnitude} << (position % kDigitBits);
  const auto first = static_cast<int>(position / kDigitBits);
  first_ = std::min(first_, first);
  end_ = std::max(end_, first + kTermDigits);
  int64_t* digits = &digits_[first];
  digits[0] += static_cast<int64_t>(shifted) & kDigitMask;
  digits[1] += static_cast<int64_t>(shifted >> kDigitBits) & kDigitMask;
  digits[2] += static_cast<int64_t>(shifted >> (2 * kDigitBits));
}

void ExactSum::Merge(const ExactSum& other) {
  for (int i = other.first_; i < other.end_; ++i) digits_[i] += other.digits_[i];
  first_ = std::min(first_, other.first_);
  end_ = std::max(end_, other.end_);
  non_finite_ += other.non_finite_;
  Carry();
}

void ExactSum::Carry() {
  for (int i = first_; i + 1 < end_; ++i) {
    digits_[i + 1] += digits_[i] >> kDigitBits;
    digits_[i] &= kDigitMask;
  }
}

template <class T>
T ExactSum::Round() const {
  if (non_finite_ != 0 || end_ == 0) return static_cast<T>(non_finite_);
  ExactSum sum = *this;
  sum.Carry();
  const bool negative = sum.digits_[end_ - 1] < 0;
  if (negative) {
    for (int i = first_; i < end_; ++i) sum.digits_[i] = -sum.digits_[i];
    sum.Carry();
  }
  int top = end_ - 1;
  while (top > first_ + 2 && sum.digits_[top] == 0) --top;

  // The three leading digits and a sticky bit for the rest round as the whole number would. Where
  // the result is subnormal they are the whole number, so scaling them rounds nothing again.
  unsigned __int128 leading = 0;
  for (int i = top; i > top - 3; --i) leading = leading << kDigitBits | sum.digits_[i];
  const bool sticky = std::any_of(&sum.digits_[first_], &sum.digits_[top - 2],
                                  [](int64_t digit) { return digit != 0; });
  const T magnitude = std::ldexp(static_cast<T>(leading | (sticky ? 1 : 0)),
                                 (top - 2) * kDigitBits + kLeastExponent);
  return negative ? -magnitude : magnitude;
}

template float ExactSum::Round() const;
template double ExactSum::Round() const;

}  // namespace lanewise
