#include "runtime/driver/folds.h"

#include <algorithm>
#include <new>

#include "runtime/driver/exact_scan.h"
#include "runtime/driver/exact_sum.h"
#include "runtime/driver/extremes.h"
#include "runtime/scalar.h"

namespace lanewise {
namespace {

template <class T>
T* As(std::byte* data) {
  return reinterpret_cast<T*>(data);
}

template <class T, T (*kCombine)(T, T)>
void Combine(int64_t rows, std::byte* earlier, std::byte* later) {
  std::transform(As<T>(earlier), As<T>(earlier) + rows, As<T>(later), As<T>(earlier), kCombine);
}

template <class T>
void CombinePositions(bool greatest, int64_t rows, FoldState earlier, FoldState later) {
  for (int64_t row = 0; row < rows; ++row) {
    T& best = As<T>(earlier.partial)[row];
    const T rival = As<T>(later.partial)[row];
    if (!Displaces(greatest, rival, best)) continue;
    best = rival;
    As<int64_t>(earlier.result)[row] = As<int64_t>(later.result)[row];
  }
}

template <class T>
void MergeAs(Reducer reducer, int64_t rows, FoldState earlier, FoldState later) {
  switch (reducer) {
    case Reducer::kSum:
      return Combine<T, Scalars::Add<T>>(rows, earlier.result, later.result);
    case Reducer::kSmallSum:
      return Combine<int64_t, Scalars::Add<int64_t>>(rows, earlier.result, later.result);
    case Reducer::kMax:
      return Combine<T, Scalars::Maximum<T>>(rows, earlier.result, later.result);
    case Reducer::kMin:
      return Combine<T, Scalars::Minimum<T>>(rows, earlier.result, later.result);
    case Reducer::kArgMax:
    case Reducer::kArgMin:
      return CombinePositions<T>(reducer == Reducer::kArgMax, rows, earlier, later);
    case Reducer::kExactSum:
      for (int64_t row = 0; row < rows; ++row) {
        As<ExactSum>(earlier.partial)[row].Merge(As<ExactSum>(later.partial)[row]);
      }
  }
}

}  // namespace

void FinishChunk(const Target& target, const Stage& stage, const Fold& fold, const Chunk& chunk) {
  const Tile& tile = chunk.tile;
  const DType dtype = stage.slots[fold.source].dtype;
  std::byte* partial = tile.slots[fold.partial].data;
  if (fold.reducer == Reducer::kSmallSum) {
    std::copy_n(As<int32_t>(partial), chunk.across ? tile.width : tile.lines,
                As<int64_t>(tile.slots[fold.result].data));
  } else if (fold.reducer == Reducer::kArgMax || fold.reducer == Reducer::kArgMin) {
    FindExtremes(target, dtype, fold, chunk);
  } else if (fold.reducer == Reducer::kExactSum) {
    const Operand& source = tile.slots[fold.source];
    for (int64_t row = 0; row < tile.lines; ++row) {
      ExactSum& sum = *new (As<ExactSum>(partial) + row) ExactSum();
      AddExactly(target, dtype, source.data + row * source.stride, tile.width, sum);
    }
  }
}

void MergeChunks(const Fold& fold, DType dtype, int64_t rows, FoldState earlier, FoldState later) {
  if (dtype == DType::kF32) return MergeAs<float>(fold.reducer, rows, earlier, later);
  if (dtype == DType::kF64) return MergeAs<double>(fold.reducer, rows, earlier, later);
  if (dtype == DType::kI32) return MergeAs<int32_t>(fold.reducer, rows, earlier, later);
  return MergeAs<int64_t>(fold.reducer, rows, earlier, later);
}

void RoundExactSums(DType dtype, int64_t rows, FoldState state) {
  for (int64_t row = 0; row < rows; ++row) {
    const ExactSum& sum = As<ExactSum>(state.partial)[row];
    if (dtype == DType::kF32) {
      As<float>(state.result)[row] = sum.Round<float>();
    } else {
      As<double>(state.result)[row] = sum.Round<double>();
    }
  }
}

}  // namespace lanewise
