#include "runtime/gemm/packed_matrix.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/gemm/amx.h"
#include "runtime/gemm/convert.h"
#include "runtime/gemm/gemm.h"
#include "runtime/gemm/kernels.h"
#include "runtime/scratch.h"

namespace lanewise::gemm {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
constexpr int64_t kBytesPerWorker = int64_t{256} << 10;

// Weights are read again and again from end to end, so large ones ask for huge pages.
std::byte* Allocate(int64_t bytes) {
  const int64_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* memory = std::aligned_alloc(alignment, RoundUp(std::max<int64_t>(bytes, 1), alignment));
#ifdef MADV_HUGEPAGE
  if (memory != nullptr && bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(memory);
}

}  // namespace

Status Pack(const void* b, const Layout& layout, int64_t k, int64_t n, const Target& target,
            PackedMatrix& packed, Executor* executor) {
  if (!ValidSizes(0, n, k, 0)) {
    return Error(StatusCode::kInvalidValue, "cannot pack a ", k, " by ", n,
                 " matrix: sizes must be at least 0 and below 2^40");
  }
  Source from = Unpacked(layout.dtype, n, layout.column_stride, k, layout.row_stride);
  from.data = static_cast<const std::byte*>(b);

  // The layout suits a partner of B's own type; others read it with little more work. Elements are
  // never widened, which would only cost bandwidth.
  const DType dtype = layout.dtype;
  const Kernels& kernels = FindKernels(target, dtype, dtype, SumType(dtype, dtype, 1));
  const bool narrow = IsNarrow(kernels, n, k);
  const bool as_words = !narrow && SizeOf(kernels.b_element) == SizeOf(dtype) &&
                        (kernels.b_element == dtype || kernels.group == 4);
  Source to = Panels(kernels, nullptr, k);
  to.dtype = dtype;
  if (narrow) {  // One panel, of contiguous columns.
    to.group = 1;
    to.depth_stride = SizeOf(dtype);
    to.line_stride = RoundUp(k * SizeOf(dtype), kCacheLine);
    to.panel_stride = n * to.line_stride;
  } else if (!as_words) {
    to.group = 1;
    to.line_stride = SizeOf(dtype);
    to.depth_stride = to.panel_lines * to.line_stride;
    to.panel_stride = k * to.depth_stride;
  }

  const int64_t panels = k == 0 ? 0 : DivideUp(n, to.panel_lines);
  // AMX would have to transpose narrow weights in every call, so it gets a panel as well.
  const Kernels* amx =
      narrow && n >= kFewestAmxColumns ? FindAmxKernels(target, dtype, dtype, n) : nullptr;
  const int64_t amx_bytes = amx != nullptr ? Panels(*amx, nullptr, k).panel_stride : 0;
  int64_t bytes = 0;
  PackedMatrix result;
  if (!__builtin_mul_overflow(panels, to.panel_stride, &bytes) && bytes < INT64_MAX / 2) {
    result.memory_.reset(Allocate(bytes + amx_bytes));
  }
  if (result.memory_ == nullptr) {
    return Error(StatusCode::kOutOfMemory, "no memory to pack a ", k, " by ", n, " matrix");
  }
  Executor& threads = executor != nullptr ? *executor : DefaultExecutor();
  const auto workers =
      static_cast<int>(std::clamp<int64_t>(bytes / kBytesPerWorker, 1, threads.Concurrency()));
  Scratch staging;
  LANEWISE_RETURN_IF_ERROR(staging.Reserve(workers * StagingBytes(kernels)));

  ParallelFor(threads, workers, panels, [&](int worker, int64_t panel) {
    const int64_t first = panel * to.panel_lines;
    const Span columns = {first, std::min(to.panel_lines, n - first)};
    std::byte* memory = result.memory_.get() + panel * to.panel_stride;
    if (columns.count < to.panel_lines) std::memset(memory, 0, to.panel_stride);
    if (as_words) {
      ConvertB(kernels, from, columns, {0, k}, false, memory, 0,
               staging.data() + worker * StagingBytes(kernels));
    } else {
      Source part = to;
      part.data = memory;
      ConvertElements(from, columns, {0, k}, false, part);
    }
  });

  to.data = result.memory_.get();
  if (narrow) to.panel_lines = 0;
  result.k_ = k;
  result.n_ = n;
  result.bytes_ = bytes + amx_bytes;
  result.source_for_amx_ = result.source_ = to;
  if (amx != nullptr) {
    std::byte* panel = result.memory_.get() + bytes;
    ConvertB(*amx, to, {0, n}, {0, k}, false, panel, 0, staging.data());
    result.source_for_amx_ = Panels(*amx, panel, k);
  }
  packed = std::move(result);
  return {};
}

}  // namespace lanewise::gemm
