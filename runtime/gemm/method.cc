#include "runtime/gemm/method.h"

#include <algorithm>
#include <utility>

#include "runtime/gemm/amx.h"
#include "runtime/gemm/convert.h"
#include "runtime/gemm/gemm.h"
#include "runtime/gemm/kernels.h"

namespace lanewise::gemm {
namespace {

static_assert(kMostFewColumns <= kStreamRows, "A swapped task must have all the rows");
// A B is small if it takes at most this share of the L2 cache.
constexpr int64_t kSmallShare = 4;
// So few rows of A cost less to transpose, along with C, than B would.
constexpr int64_t kMostSwappedRows = 128;

void SwapSides(Schedule& s, const Kernels& swapped) {
  s.swapped = true;
  s.transposed =
      !(s.n == 1 && s.delivery == Delivery::kDirect && s.c_row_stride == swapped.word_bytes);
  if (s.transposed) s.delivery = Delivery::kBlocks;
  std::swap(s.m, s.n);
  std::swap(s.a, s.b);
  s.kernels = &swapped;
}

// The least sizes at which AMX beats vectors, though it spends a whole square on any part of one.
struct Threshold {
  int64_t m, n, words;
  double product;
};
// Intel's dot instruction takes several times as long for bf16 as for bytes.
constexpr Threshold kForBF16 = {3, 2, 4, 2048};
constexpr Threshold kForBytes = {5, kFewestAmxColumns, 16, 32768};
// AMX has an order of summation of its own, so here neither M nor the variant may have a say.
constexpr Threshold kForPackedBF16 = {0, kFewestAmxColumns, 8, 0};
// Streaming along K wastes no lanes on so few sums.
constexpr int64_t kMostStreamedSums = 100;

bool SuitsAmx(const Schedule& s, const Problem& problem, std::optional<Variant> variant) {
  const auto reaches = [&s, words = s.kernels->Words(s.k)](const Threshold& least) {
    return s.m >= least.m && s.n >= least.n && words >= least.words &&
           static_cast<double>(s.m) * static_cast<double>(s.n) * static_cast<double>(words) >=
               least.product;
  };
  const bool is_float = s.sum_type == DType::kF32;
  if (is_float && problem.packed_b != nullptr) return reaches(kForPackedBF16);
  return reaches(is_float ? kForBF16 : kForBytes) && variant != Variant::kStreaming &&
         !(s.b.lines_contiguous() && s.m <= kMostStreamedSums / s.n);
}

bool ConsiderAmx(Schedule& s, const Problem& problem, const Target& target,
                 std::optional<Variant> variant) {
  if (!target.amx || s.kernels->group == 1 || !SuitsAmx(s, problem, variant)) return false;
  const Source& b = problem.packed_b != nullptr ? problem.packed_b->source_for_amx() : s.b;
  const Kernels* amx = FindAmxKernels(target, s.a.dtype, b.dtype, b.packed() ? b.panel_lines : s.n);
  if (amx == nullptr) return false;
  s.kernels = amx;
  s.b = b;
  if (s.b.lines_contiguous() && s.m <= kMostSwappedRows && 2 * s.m <= s.n &&
      s.delivery != Delivery::kWholeRows) {
    SwapSides(s, *FindAmxKernels(target, s.b.dtype, s.a.dtype, s.m));
  }
  return true;
}

// Lets few columns trade places with many rows, if vectors can then be filled where A lies. Along
// K that changes the order of summation, so packed weights decide it whatever M and the variant.
void ConsiderSwap(Schedule& s, const Problem& problem, const Target& target,
                  std::optional<Variant>& variant) {
  const bool packed = problem.packed_b != nullptr;
  if (s.m == 0 || s.k == 0 || (packed ? s.b.packed() : !HasFewColumns(*s.kernels, s.n))) return;
  const Kernels& swapped = FindKernels(target, s.b.dtype, s.a.dtype, s.sum_type);
  const Reader reader = FindReader(swapped, s.a);
  if (reader.stream_along != nullptr) {
    // Columns that are not contiguous take a while to convert.
    const bool repays = s.b.lines_contiguous() ? s.m > s.n : s.m >= 4 * (s.n + 1);
    const bool may_stream = variant.value_or(Variant::kStreaming) == Variant::kStreaming;
    if (!packed && !(repays && may_stream && IsNarrow(*s.kernels, s.n, s.k))) return;
    variant = Variant::kStreaming;
    // A dot product is the same either way round.
    if (s.m <= s.n && FindReader(*s.kernels, s.b).stream_along != nullptr) return;
  } else if (reader.stream_across == nullptr || s.m < 2 * s.n) {
    if (packed) variant = Variant::kPacked;
    return;
  }
  SwapSides(s, swapped);
}

Variant ChooseVariant(const Schedule& s, const Reader& reader) {
  const Kernels& kernels = *s.kernels;
  const bool small = BytesOfB(s) * kSmallShare <= static_cast<double>(CpuCapabilities().l2_bytes);
  const bool in_place = ReadsInPlace(kernels, s.b, Variant::kSmall);
  if (in_place && s.b.packed()) {
    // Panels are contiguous, so the hardware prefetches them well enough for one strip of rows, or
    // from a cache.
    if (small || s.m <= kernels.tile_rows || (s.m <= kStreamRows && FitsLastCache(s)))
      return Variant::kSmall;
    return s.m < 2 * kernels.tile_rows ? Variant::kStreaming : Variant::kPacked;
  }
  if (s.m <= kStreamRows) {
    // Along columns, each sum ends in a reduction across lanes, which a short K cannot repay. The
    // tiles, for their part, spend whole vectors on the columns.
    const int64_t words_for_each = kernels.has_masks ? 8 : 24;
    const int64_t columns = std::min(s.n, kernels.panel_columns());
    if (reader.stream_along != nullptr &&
        kernels.Words(s.k) * kernels.Vectors(columns) * kernels.lanes >=
            words_for_each * s.m * columns) {
      return Variant::kStreaming;
    }
    // The tiles read a B of short rows nearly in memory order too.
    if (in_place && (small || s.n <= 2 * kernels.panel_columns())) return Variant::kSmall;
    if (reader.stream_across != nullptr && (!small || (s.m <= 4 && s.n >= kernels.panel_columns())))
      return Variant::kStreaming;
  }
  return small ? Variant::kSmall : Variant::kPacked;
}

}  // namespace

int64_t MostBlockWords(const Schedule& s) {
  if (!s.kernels->is_amx()) return 512;
  // With few rows the time goes to reading B, which shallow blocks do in long runs.
  const bool is_shallow =
      s.m <= 4 * kAmxSide && s.n > 256 && !s.swapped && !s.b.packed() && !s.b.lines_contiguous();
  return is_shallow ? 64 : 1024;
}

void ChooseMethod(const Problem& problem, const Target& target, std::optional<Variant> variant,
                  Schedule& s) {
  s.sum_type = SumType(s.a.dtype, s.b.dtype, s.k, problem.wide_sums);
  s.kernels = &FindKernels(target, s.a.dtype, s.b.dtype, s.sum_type);
  s.in_place = s.swapped = s.transposed = false;
  if (!ConsiderAmx(s, problem, target, variant)) ConsiderSwap(s, problem, target, variant);

  const Reader reader = FindReader(*s.kernels, s.b);
  s.variant = variant.has_value() ? *variant : ChooseVariant(s, reader);
  const bool can_stream =
      (reader.stream_across != nullptr || reader.stream_along != nullptr) && s.k > 0 && s.n > 0;
  if (s.variant == Variant::kStreaming && !can_stream) s.variant = Variant::kPacked;

  // Partial sums need their full width, so only a single block of K is rounded as it is stored.
  if (s.delivery == Delivery::kRounded && (!s.kernels->rounds || s.variant == Variant::kStreaming ||
                                           s.kernels->Words(s.k) > MostBlockWords(s))) {
    s.delivery = Delivery::kBlocks;
  }
  s.writes_output = problem.delivery == Delivery::kDirect || s.delivery == Delivery::kRounded;
}

}  // namespace lanewise::gemm
