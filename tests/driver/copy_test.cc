#include "runtime/driver/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "harness/placement.h"

namespace lanewise {
namespace {

// In elements.
struct Strides {
  int64_t row;
  int64_t column;
};

// A matrix of random bytes whose last element is just before a protected page.
class Guarded {
 public:
  std::span<std::byte> Fill(int64_t size, int64_t rows, int64_t columns, Strides strides) {
    const int64_t bytes = size * ((rows - 1) * strides.row + (columns - 1) * strides.column + 1);
    EXPECT_TRUE(pages_.Reserve(bytes).ok());
    const std::span<std::byte> matrix = pages_.bytes().last(bytes);
    std::ranges::generate(matrix, [&] { return static_cast<std::byte>(random_()); });
    return matrix;
  }

 private:
  static inline std::minstd_rand random_;
  harness::GuardedPages pages_;
};

bool CopiesOnlyElements(const Target& target, int64_t size, int64_t rows, int64_t columns,
                        Strides from, Strides to) {
  static Guarded from_pages;
  static Guarded to_pages;
  const std::span<std::byte> source = from_pages.Fill(size, rows, columns, from);
  const std::span<std::byte> destination = to_pages.Fill(size, rows, columns, to);
  std::vector<std::byte> expected(destination.begin(), destination.end());
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      std::memcpy(&expected[size * (i * to.row + j * to.column)],
                  &source[size * (i * from.row + j * from.column)], size);
    }
  }
  Copy(target, {size,
                rows,
                columns,
                {source.data(), size * from.row, size * from.column},
                {destination.data(), size * to.row, size * to.column}});
  return std::ranges::equal(destination, expected);
}

void CheckRecords(const Target& target, int64_t size, int64_t fields, int64_t pitch,
                  int64_t count) {
  SCOPED_TRACE(testing::Message() << target.name << ": " << count << " records of " << fields
                                  << " fields of " << size << " bytes, " << pitch << " apart");
  const Strides spaced = {pitch, 1};
  const Strides packed = {fields, 1};
  EXPECT_TRUE(CopiesOnlyElements(target, size, count, fields, spaced, packed));
  EXPECT_TRUE(CopiesOnlyElements(target, size, count, fields, packed, spaced));
  const Strides records = {1, pitch};
  const Strides planes = {count + 3, 1};
  EXPECT_TRUE(CopiesOnlyElements(target, size, fields, count, records, planes));
  EXPECT_TRUE(CopiesOnlyElements(target, size, fields, count, planes, records));
}

TEST(Copy, MovesNarrowRecordsAndLeavesTheirGaps) {
  for (const Target& target : SupportedTargets()) {
    for (const int64_t size : {1, 2, 4, 8}) {
      for (int64_t fields = 1; fields <= 5; ++fields) {
        for (int64_t pitch = fields; pitch <= 7; ++pitch) {
          for (const int64_t count : {7, 8, 33, 64, 65, 300}) {
            CheckRecords(target, size, fields, pitch, count);
          }
        }
      }
    }
  }
}

TEST(Copy, TransposesShortRowsAndSquares) {
  for (const Target& target : SupportedTargets()) {
    for (const int64_t size : {1, 2, 4, 8}) {
      for (const int64_t fields : {5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 32, 70}) {
        for (const int64_t gap : {0, 3, 600}) {
          for (const int64_t count : {15, 64, 71}) {
            CheckRecords(target, size, fields, fields + gap, count);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanewise
