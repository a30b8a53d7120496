#include "harness/placement.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "runtime/dtype.h"

namespace lanewise::harness {
namespace {

constexpr int64_t kMargin = 1024;  // The canaries on each side of an array, in bytes.
constexpr int64_t kLine = 64;
constexpr int kNanByte = 0xFF;  // Around inputs, so that a stray read spoils the result.
constexpr int kCanaryByte = 0xA5;
constexpr int kLargeByte = 0x7B;

int64_t PageBytes() { return sysconf(_SC_PAGESIZE); }

std::vector<int64_t> Strides(std::span<const int64_t> shape, int64_t size, Layout layout,
                             Random& random) {
  const bool scrambled = layout == Layout::kScrambled;
  std::vector<size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (layout == Layout::kTransposed) std::ranges::reverse(fastest_first);
  for (int64_t last = std::ssize(shape) - 1; scrambled && last > 0; --last) {
    std::swap(fastest_first[last], fastest_first[random.Between(0, last)]);
  }

  int64_t stride = size;
  if (layout == Layout::kStepped) stride *= 2;
  if (layout == Layout::kMisaligned && random.OneIn(2)) stride += 1;
  if (scrambled && random.OneIn(3)) stride *= random.Between(2, 4);
  std::vector<int64_t> strides(shape.size());
  for (const size_t dimension : fastest_first) {
    const bool backwards = layout == Layout::kReversed || (scrambled && random.OneIn(3));
    strides[dimension] = backwards ? -stride : stride;
    const int64_t count = std::max<int64_t>(shape[dimension], 1);
    stride *= count + (layout == Layout::kSliced ? 1 + count / 16 : 0);
    if (layout == Layout::kMisaligned) stride += 1;
    if (scrambled) stride += size * random.Between(0, 2);
  }
  return strides;
}

// QEMU 10 reads a whole vector for x86's `vmaskmov` and `cvtdq2pd`, which hardware does not. There
// alone, the protected page starts this much later. The same binaries also run natively.
int64_t EmulatorOverreach() {
#if defined(__x86_64__)
  static const bool emulated = std::getenv("QEMU_CPU") != nullptr;
  if (emulated) return 64;
#endif
  return 0;
}

// Calls `visit(address, bytes)` for each run of adjacent elements, in C order.
template <class Visit>
void ForEachRun(const Array& array, std::byte* start, int dimension, const Visit& visit) {
  const int64_t size = SizeOf(array.dtype);
  if (dimension == array.rank) return visit(start, size);
  const int64_t count = array.shape[dimension];
  const int64_t stride = array.strides[dimension];
  if (dimension + 1 == array.rank && stride == size) return visit(start, count * size);
  for (int64_t i = 0; i < count; ++i) ForEachRun(array, start + i * stride, dimension + 1, visit);
}

}  // namespace

Status GuardedPages::Reserve(int64_t bytes) {
  if (bytes <= std::ssize(bytes_)) return {};
  Release();
  const int64_t page = PageBytes();
  bytes = (bytes + EmulatorOverreach() + page - 1) / page * page;
  void* mapping = mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping != MAP_FAILED) {
    bytes_ = {static_cast<std::byte*>(mapping) + page,
              static_cast<size_t>(bytes - EmulatorOverreach())};
    if (mprotect(bytes_.data(), bytes, PROT_READ | PROT_WRITE) == 0) return {};
    Release();
  }
  return Error(StatusCode::kOutOfMemory, "cannot map ", bytes, " bytes for an array");
}

void GuardedPages::Release() {
  if (!bytes_.empty()) {
    munmap(bytes_.data() - PageBytes(), bytes_.size() + EmulatorOverreach() + 2 * PageBytes());
  }
  bytes_ = {};
}

Status Placement::Place(const Problem& problem, std::span<const Layout> layouts, Side side,
                        bool share, Random& random) {
  const size_t count = problem.inputs.size();
  arguments_.assign(count, Omitted());
  std::iota(owners_.begin(), owners_.end(), 0);
  if (share && problem.alias) owners_[problem.alias->output] = problem.alias->input;
  for (size_t number = 0; number < count; ++number) {
    slots_[number].extent = slots_[number].window = {};
    if (!problem.parameter(number).is_array()) {
      arguments_[number] = problem.Scalar(number);
    } else if (owners_[number] == number) {
      LANEWISE_RETURN_IF_ERROR(PlaceArray(problem, number, layouts[number], side, share, random));
    }
  }
  if (share && problem.alias) {
    Array shared = std::get<Array>(arguments_[problem.alias->input]);
    shared.writable = true;
    arguments_[problem.alias->output] = shared;
  }
  return {};
}

Status Placement::PlaceArray(const Problem& problem, size_t number, Layout layout, Side side,
                             bool share, Random& random) {
  const Parameter& parameter = problem.parameter(number);
  const int64_t size = SizeOf(problem.dtype(number));
  Slot& slot = slots_[number];
  slot.shape = problem.geometry.ShapeOf(parameter);
  slot.strides = Strides(slot.shape, size, layout, random);
  if (const int constant = problem.constant_dimensions[number]; share && constant >= 0) {
    slot.strides[constant] = 0;
  }

  const bool empty = problem.geometry.ElementsOf(parameter) == 0;
  int64_t before = 0;
  int64_t length = empty ? 0 : size;
  for (size_t dimension = 0; dimension < slot.shape.size() && !empty; ++dimension) {
    const int64_t reach = (slot.shape[dimension] - 1) * slot.strides[dimension];
    before += std::max<int64_t>(-reach, 0);
    length += std::abs(reach);
  }
  const bool shifted = layout == Layout::kShifted || layout == Layout::kMisaligned;
  int64_t gap = shifted ? random.Between(1, kLine - 1) : 0;
  if (side == Side::kStaggered) gap += static_cast<int64_t>(number) * 13 % kLine * kLine;
  LANEWISE_RETURN_IF_ERROR(slot.pages.Reserve(length + gap + kMargin));

  const std::span<std::byte> pages = slot.pages.bytes();
  const bool at_end = side == Side::kEnd;
  slot.window = at_end ? pages.last(length + gap + kMargin) : pages.first(length + gap + kMargin);
  slot.extent = slot.window.subspan(at_end ? kMargin : gap, length);
  std::memset(slot.window.data(), parameter.is_written() ? kCanaryByte : kNanByte,
              slot.window.size());
  const Array array = {slot.extent.data() + before, problem.dtype(number),
                       parameter.is_written(),      static_cast<int>(slot.shape.size()),
                       slot.shape.data(),           slot.strides.data()};
  arguments_[number] = array;
  if (empty) return {};

  const std::byte* from = problem.inputs[number].data();
  const int unwritten = random.OneIn(2) ? kNanByte : kLargeByte;
  ForEachRun(array, slot.extent.data() + before, 0, [&](std::byte* run, int64_t bytes) {
    if (parameter.role == Role::kOut) {
      std::memset(run, unwritten, bytes);
    } else {
      std::memcpy(run, std::exchange(from, from + bytes), bytes);
    }
  });
  return {};
}

void Placement::Snapshot() {
  for (Slot& slot : std::span(slots_).first(arguments_.size())) {
    slot.snapshot.assign(slot.window.begin(), slot.window.end());
  }
}

Bytes Placement::Take(size_t number) {
  const Slot& slot = slots_[owners_[number]];
  if (slot.extent.empty()) return {};
  const Array& array = std::get<Array>(arguments_[number]);
  int64_t total = SizeOf(array.dtype);
  for (const int64_t size : slot.shape) total *= size;
  Bytes elements(total);
  std::byte* to = elements.data();
  ForEachRun(array, static_cast<std::byte*>(array.data), 0, [&](std::byte* run, int64_t bytes) {
    std::memcpy(std::exchange(to, to + bytes), run, bytes);
    std::memcpy(run, &slot.snapshot[run - slot.window.data()], bytes);
  });
  return elements;
}

Status Placement::CheckUnchanged(const Problem& problem) const {
  for (size_t number = 0; number < arguments_.size(); ++number) {
    const Slot& slot = slots_[number];
    if (slot.window.empty() ||
        std::memcmp(slot.window.data(), slot.snapshot.data(), slot.window.size()) == 0) {
      continue;
    }
    const std::byte* changed = &*std::ranges::mismatch(slot.window, slot.snapshot).in1;
    return Error(StatusCode::kInvalidValue, "stray write at byte ", changed - slot.extent.data(),
                 " of ", problem.parameter(number).name, ", which spans ", slot.extent.size(),
                 " bytes");
  }
  return {};
}

}  // namespace lanewise::harness
