// Random numbers that are the same on every platform, which those of <random> are not.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace lanewise::harness {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // In [least, most].
  int64_t Between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(Bits() % static_cast<uint64_t>(most - least + 1));
  }
  bool OneIn(int64_t chances) { return Between(1, chances) == 1; }
  // In [0, 1).
  double Unit() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

  template <class Range>
  auto Pick(const Range& range) {
    return range[Between(0, std::ssize(range) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace lanewise::harness
