#include "runtime/driver/overlap.h"

#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace lanewise {
namespace {

constexpr int64_t kArena = 4096;

struct Strided {
  int64_t offset;
  DType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  // No test reads the elements, so any address will do.
  Array array() const {
    static char arena[kArena];
    return {arena + offset, dtype,         true, static_cast<int>(shape.size()),
            shape.data(),   strides.data()};
  }

  // How many elements each byte of the arena belongs to.
  std::vector<int> Owners() const {
    std::vector<int64_t> starts = {offset};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      std::vector<int64_t> next;
      for (const int64_t start : starts) {
        for (int64_t i = 0; i < shape[axis]; ++i) next.push_back(start + i * strides[axis]);
      }
      starts = next;
    }
    std::vector<int> owners(kArena);
    for (const int64_t start : starts) {
      for (int64_t byte = 0; byte < SizeOf(dtype); ++byte) ++owners.at(start + byte);
    }
    return owners;
  }
};

Strided RandomArray(std::mt19937& random) {
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  constexpr DType kTypes[] = {DType::kU8, DType::kF16, DType::kF32, DType::kF64};
  Strided made = {kArena / 2 + between(-40, 40), kTypes[between(0, 3)], {}, {}};
  const int64_t unit = between(0, 1) == 0 ? 1 : SizeOf(made.dtype);
  for (int axis = between(0, 4); axis > 0; --axis) {
    made.shape.push_back(between(0, 30) == 0 ? 0 : between(1, 4));
    made.strides.push_back(unit * between(-20, 20));
  }
  return made;
}

TEST(OverlapTest, AgreesWithBruteForce) {
  std::mt19937 random(1);
  int shared = 0;
  int tangled = 0;
  constexpr int kPairs = 4000;
  for (int pair = 0; pair < kPairs; ++pair) {
    const Strided a = RandomArray(random);
    const Strided b = RandomArray(random);
    const std::vector<int> in_a = a.Owners();
    const std::vector<int> in_b = b.Owners();
    bool both = false;
    bool twice = false;
    for (int64_t byte = 0; byte < kArena; ++byte) {
      both |= in_a[byte] > 0 && in_b[byte] > 0;
      twice |= in_a[byte] > 1;
    }
    ASSERT_EQ(FindOverlap(a.array(), b.array()), both ? Overlap::kSome : Overlap::kNone) << pair;
    ASSERT_EQ(FindSelfOverlap(a.array()), twice ? Overlap::kSome : Overlap::kNone) << pair;
    shared += both ? 1 : 0;
    tangled += twice ? 1 : 0;
  }
  for (const int count : {shared, tangled}) {
    EXPECT_GT(count, kPairs / 10);
    EXPECT_LT(count, kPairs * 9 / 10);
  }
}

TEST(OverlapTest, DecidesOrdinaryViewsOfAnySize) {
  constexpr int64_t kRows = int64_t{1} << 30;
  const auto overlap = [](const Strided& a, const Strided& b) {
    return FindOverlap(a.array(), b.array());
  };
  // Even and odd elements, of rows of odd length.
  EXPECT_EQ(
      overlap({0, DType::kF32, {kRows, 51}, {404, 8}}, {4, DType::kF32, {kRows, 50}, {404, 8}}),
      Overlap::kNone);
  // Left and right halves, and then one column too many.
  const Strided right = {200, DType::kF32, {kRows, 50}, {400, 4}};
  EXPECT_EQ(overlap({0, DType::kF32, {kRows, 50}, {400, 4}}, right), Overlap::kNone);
  EXPECT_EQ(overlap({0, DType::kF32, {kRows, 51}, {400, 4}}, right), Overlap::kSome);
  // Every second row of one half and every third of the other.
  EXPECT_EQ(
      overlap({0, DType::kF32, {30000, 50}, {800, 4}}, {200, DType::kF32, {20000, 50}, {1200, 4}}),
      Overlap::kNone);
}

}  // namespace
}  // namespace lanewise
