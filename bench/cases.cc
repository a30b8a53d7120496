#include "bench/cases.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>
#include <utility>

#include "runtime/registry.h"
#include "runtime/target.h"

namespace lanewise::bench {

const char kFlagHelp[] = R"(Times every kernel. Each flag takes a list, with commas between:
  --kernels=NAME|all           (default: all)
  --targets=NAME|best|all      (default: all)
  --variants=NAME|auto|all     (default: auto)
  --layouts=NAME|all           contiguous (default), transposed, columns, sliced, stepped, rows3,
                               sliced3
  --sizes=l1|l2|l3|memory|N    a level of the cache (default: l2), or N or 2^N elements
  --threads=N                  (default: 1)
  --baseline=scalar|stream     (default: the scalar loop in cache, and streaming beyond it)
Google Benchmark's own flags work too:
)";

namespace {

using harness::Arrangement;
using harness::kArrangements;
using harness::Subject;
using Names = std::vector<std::string>;

constexpr std::string_view kDefaultSize = "l2";

struct SizeClass {
  std::string name;
  harness::Workload::Size size;
  bool streams;  // Is compared with a streaming loop, not the scalar one.
};

struct Selection {
  std::vector<Subject> subjects;
  std::vector<std::string_view> targets;
  Names variants;
  std::vector<const Arrangement*> arrangements = {kArrangements.data()};  // The others' baseline.
  std::vector<SizeClass> sizes;
  std::vector<int> threads;
};

bool Has(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// 0 unless `text` is a number from 1 to `most`.
int64_t ParseCount(std::string_view text, int64_t most) {
  int64_t count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  return end == text.data() + text.size() && count >= 1 && count <= most ? count : 0;
}

Status AddSize(const std::string& name, std::vector<SizeClass>& sizes) {
  constexpr int kMostBits = 34;
  const Capabilities& cpu = CpuCapabilities();
  const int64_t cache = std::max(cpu.l2_bytes, cpu.l3_bytes);
  const std::map<std::string, int64_t> levels = {{"l1", cpu.l1_bytes / 2},
                                                 {"l2", cpu.l2_bytes / 4},
                                                 {"l3", cache / 4},
                                                 {"memory", cache * 16}};
  if (const auto level = levels.find(name); level != levels.end()) {
    sizes.push_back({name, {.bytes = level->second}, name == "memory"});
    return {};
  }
  const int64_t bits = name.starts_with("2^") ? ParseCount(name.substr(2), kMostBits) : 0;
  const int64_t elements =
      bits > 0 ? int64_t{1} << bits : ParseCount(name, int64_t{1} << kMostBits);
  if (elements == 0) {
    return Error(StatusCode::kInvalidValue, "--sizes: '", name,
                 "' is not l1, l2, l3, memory or a number of elements up to 2^", kMostBits);
  }
  sizes.push_back({name, {.elements = elements}, elements * 4 > cache});
  return {};
}

Status AddKernels(const std::string& name, std::vector<Subject>& subjects) {
  std::vector<const Kernel*> kernels = Kernels();
  if (name != "all") {
    kernels.resize(1);
    LANEWISE_RETURN_IF_ERROR(FindKernel(name, kernels[0]));
  }
  for (const Kernel* kernel : kernels) LANEWISE_RETURN_IF_ERROR(AddSubjects(*kernel, subjects));
  return {};
}

Status AddTargets(const std::string& name, std::vector<std::string_view>& targets) {
  if (name == "all") {
    for (const Target& target : SupportedTargets()) targets.push_back(target.name);
    return {};
  }
  const Target* target = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindTarget(name == "best" ? "" : name, target));
  targets.push_back(target->name);
  return {};
}

Status AddLayouts(const std::string& name, std::vector<const Arrangement*>& arrangements) {
  bool found = false;
  for (const Arrangement& arrangement : kArrangements) {
    if (name != "all" && name != arrangement.name) continue;
    found = true;
    if (std::ranges::count(arrangements, &arrangement) == 0) arrangements.push_back(&arrangement);
  }
  if (found) return {};
  return Error(StatusCode::kNotFound, "--layouts: there is no '", name, "'; see --help");
}

Status Select(const std::vector<std::string_view>& flags, Selection& selection) {
  std::map<std::string, Names, std::less<>> lists = {
      {"--kernels", {"all"}}, {"--targets", {"all"}}, {"--variants", {"auto"}},
      {"--layouts", {}},      {"--threads", {"1"}},   {"--sizes", {std::string(kDefaultSize)}},
      {"--baseline", {}}};
  for (const std::string_view flag : flags) {
    const size_t equals = flag.find('=');
    const auto list = lists.find(flag.substr(0, equals));
    if (list == lists.end() || equals == std::string_view::npos || equals + 1 == flag.size()) {
      return Error(StatusCode::kInvalidValue, "cannot understand '", flag, "'; see --help");
    }
    list->second.clear();
    std::istringstream names{std::string(flag.substr(equals + 1))};
    for (std::string name; std::getline(names, name, ',');) list->second.push_back(name);
  }

  for (const auto& name : lists["--kernels"]) {
    LANEWISE_RETURN_IF_ERROR(AddKernels(name, selection.subjects));
  }
  for (const auto& name : lists["--targets"]) {
    LANEWISE_RETURN_IF_ERROR(AddTargets(name, selection.targets));
  }
  for (const auto& name : lists["--layouts"]) {
    LANEWISE_RETURN_IF_ERROR(AddLayouts(name, selection.arrangements));
  }
  for (const auto& name : lists["--sizes"])
    LANEWISE_RETURN_IF_ERROR(AddSize(name, selection.sizes));
  for (const auto& name : lists["--baseline"]) {
    if (name != "scalar" && name != "stream") {
      return Error(StatusCode::kInvalidValue, "--baseline: '", name, "' is not scalar or stream");
    }
    for (SizeClass& size : selection.sizes) size.streams = name == "stream";
  }
  for (const auto& name : lists["--threads"]) {
    selection.threads.push_back(static_cast<int>(ParseCount(name, 1024)));
    if (selection.threads.back() == 0) {
      return Error(StatusCode::kInvalidValue, "--threads: '", name, "' is not from 1 to 1024");
    }
  }
  selection.variants = lists["--variants"];
  for (const auto& name : selection.variants) {
    const auto offers = [&](const Subject& s) {
      return std::ranges::count(s.kernel->variants, name) > 0;
    };
    if (name != "auto" && name != "all" && std::ranges::none_of(selection.subjects, offers)) {
      return Error(StatusCode::kNotFound, "--variants: none of these kernels has '", name, "'");
    }
  }
  return {};
}

// The empty name stands for the registry's own choice.
std::vector<std::string_view> VariantsOf(const Kernel& kernel, const Names& wanted) {
  std::vector<std::string_view> variants;
  if (Has(wanted, "auto") || Has(wanted, "all")) variants.emplace_back();
  for (const std::string_view variant : kernel.variants) {
    if (Has(wanted, variant) || Has(wanted, "all")) variants.push_back(variant);
  }
  return variants;
}

void AddRows(const Selection& selection, const Subject& subject, const SizeClass& size, int threads,
             std::vector<Case>& cases) {
  std::string stem = subject.Name();
  if (size.name != kDefaultSize) stem += "/size:" + size.name;
  if (threads != 1) stem += "/threads:" + std::to_string(threads);
  const std::vector<std::string_view> variants = VariantsOf(*subject.kernel, selection.variants);
  if (variants.empty()) return;

  Case next = {subject, size.size, kArrangements.data(), threads,
               size.streams ? Case::Runner::kStream : Case::Runner::kScalarLoop};
  next.row = stem;
  next.column = size.streams ? "stream" : "scalar";
  cases.push_back(next);
  const std::string yardstick = next.Name();

  next.runner = Case::Runner::kKernel;
  for (const Arrangement* arrangement : selection.arrangements) {
    const bool contiguous = arrangement == kArrangements.data();
    next.arrangement = arrangement;
    next.ratio = !contiguous ? "cost" : (size.streams ? "of_stream" : "speedup");
    for (const std::string_view variant : variants) {
      const auto suffix = [](std::string_view name) {
        return name.empty() ? "" : "/variant:" + std::string(name);
      };
      next.variant = variant;
      next.row =
          stem + (contiguous ? "" : "/layout:" + std::string(arrangement->name)) + suffix(variant);
      for (const std::string_view target : selection.targets) {
        next.column = next.target = target;
        next.baseline = contiguous ? yardstick : stem + suffix(variants[0]) + "/" + next.column;
        cases.push_back(next);
      }
    }
  }
}

}  // namespace

Status ListCases(const std::vector<std::string_view>& flags, std::vector<Case>& cases) {
  Selection selection;
  LANEWISE_RETURN_IF_ERROR(Select(flags, selection));
  for (const Subject& subject : selection.subjects) {
    for (const SizeClass& size : selection.sizes) {
      for (const int threads : selection.threads) AddRows(selection, subject, size, threads, cases);
    }
  }
  return {};
}

}  // namespace lanewise::bench
