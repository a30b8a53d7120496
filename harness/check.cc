#include "harness/check.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare.h"
#include "harness/geometries.h"
#include "harness/random.h"
#include "harness/sample.h"

namespace lanewise::harness {
namespace {

constexpr int64_t kLayouts = kLayoutNames.size();
constexpr int64_t kMostThreadedElements = int64_t{1} << 21;

// The elements of the kernel's index space.
int64_t Volume(const Problem& problem) {
  int64_t volume = 1;
  for (const Axis axis : problem.subject.Axes()) volume *= problem.geometry[axis];
  return volume;
}

// An axis whose positions are independent rows that the contract wants the same alone as in a
// batch.
std::optional<Axis> BatchAxis(const Subject& subject) {
  const Reference& reference = *subject.reference;
  const std::span<const Axis> axes = subject.kernel->parameters[subject.MainArray()].axes;
  if (axes.size() < 2 || (reference.reduced_axes >> axes.back() & 1) == 0) return {};
  if (subject.kernel->plan == "matmul") return {};
  const Axis batch = axes.front();
  const auto is_batched = [&](const Parameter& p) {
    const bool first = !p.axes.empty() && p.axes.front() == batch;
    return first || (!p.is_written() && std::ranges::count(p.axes, batch) == 0);
  };
  const bool independent = ((reference.reduced_axes | reference.counted_axes) >> batch & 1) == 0 &&
                           std::ranges::count(subject.kernel->lookups, batch, &Lookup::axis) == 0 &&
                           std::ranges::all_of(subject.kernel->parameters, is_batched);
  return independent ? std::optional(batch) : std::nullopt;
}

// A matmul may refuse to sum so many 8-bit products.
bool MayOverflow(const Problem& problem, Axis axis) {
  const Subject& subject = problem.subject;
  return subject.kernel->plan == "matmul" && (subject.reference->reduced_axes >> axis & 1) != 0 &&
         problem.geometry[axis] > INT32_MAX / (255 * 255);
}

class Checker {
 public:
  Checker(const Subject& subject, const CheckOptions& options, Coverage& coverage)
      : subject_(subject),
        options_(options),
        coverage_(coverage),
        quick_(options.depth == 0),
        random_(options.seed),
        runner_(options.seed, options.caller),
        variants_({options.variant}) {
    for (const std::string_view variant : subject.kernel->variants) {
      const bool can_run = variant != "atomic" || CpuCapabilities().atomic_64;
      if (options.variant.empty() && can_run) variants_.push_back(variant);
    }
  }

  Status Run() {
    for (int round = 0; round < std::max(options_.depth, 1); ++round) {
      const std::span<const Target> targets = options_.targets;
      LANEWISE_RETURN_IF_ERROR(CheckAll(EveryLength(subject_, targets, quick_, random_), 1));
      LANEWISE_RETURN_IF_ERROR(CheckAll(ShortRows(subject_, targets, random_), quick_ ? 1 : 2));
      LANEWISE_RETURN_IF_ERROR(CheckAll(Blocks(subject_, quick_, random_), quick_ ? 3 : kLayouts));
      LANEWISE_RETURN_IF_ERROR(CheckAll(LongAxes(subject_, quick_, random_), 1));
      for (const Axis axis : subject_.Axes()) LANEWISE_RETURN_IF_ERROR(CheckThreads(axis));
    }
    return checked_ > 0 ? Status() : unsampled_;
  }

 private:
  // Each recipe with finite and with special values. A quick check takes them in turn.
  Status CheckAll(const std::vector<Recipe>& recipes, int64_t layouts) {
    for (Recipe recipe : recipes) {
      const bool only_special = quick_ && random_.OneIn(3);
      for (const Values values : {Values::kVaried, Values::kSpecial}) {
        if (quick_ && only_special != (values == Values::kSpecial)) continue;
        recipe.values = values;
        recipe.flags = random_.Bits();
        recipe.broadcast = random_.OneIn(6);
        recipe.alias = random_.OneIn(2);
        Problem problem;
        if (Draw(recipe, problem)) LANEWISE_RETURN_IF_ERROR(CheckProblem(problem, values, layouts));
      }
    }
    return {};
  }

  // Conditions may rule out some shapes; it is a failure only if they rule out all.
  bool Draw(const Recipe& recipe, Problem& problem) {
    const Status status = Sample(subject_, recipe, random_, problem);
    if (!status.ok()) unsampled_ = status;
    return status.ok();
  }

  Status CheckProblem(const Problem& problem, Values values, int64_t layouts) {
    const Expectation expectation(problem);
    // Constant rows have results, such as a variance, that are nothing but rounding error.
    const bool is_varied =
        values == Values::kVaried && std::ranges::max(problem.constant_dimensions) < 0;
    if (is_varied && !problem.IsRefused()) {
      coverage_.elements += expectation.Elements();
      coverage_.loose_elements += expectation.LooseElements();
    }
    if (Volume(problem) > 0) ++checked_;
    for (const Target& target : options_.targets) {
      // A quick check gives each problem one of the forced variants.
      const std::string_view chosen = random_.Pick(variants_);
      for (const std::string_view variant : variants_) {
        if (quick_ && variant != variants_.front() && variant != chosen) continue;
        const bool is_first = variant == variants_.front();
        LANEWISE_RETURN_IF_ERROR(
            CheckLayouts(problem, expectation, {target.name, variant},
                         is_first || layouts > 1 ? layouts : random_.OneIn(2)));
      }
    }
    return {};
  }

  // Contiguous, then in `layouts` other layouts.
  Status CheckLayouts(const Problem& problem, const Expectation& expectation, Trial trial,
                      int64_t layouts) {
    Outputs contiguous;
    trial.side = random_.OneIn(4) ? Side::kStart : Side::kEnd;
    LANEWISE_RETURN_IF_ERROR(Attempt(problem, trial, contiguous));
    if (problem.IsRefused()) return {};
    LANEWISE_RETURN_IF_ERROR(Blame(problem, trial, expectation.Check(contiguous)));
    LANEWISE_RETURN_IF_ERROR(CheckRowAlone(problem, trial, contiguous));

    for (int64_t done = 0; done < layouts; ++done) {
      const auto layout = static_cast<Layout>(next_layout_++ % kLayouts);
      const bool same_order = layout == Layout::kContiguous || layout == Layout::kShifted;
      trial.layouts.assign(problem.inputs.size(), layout);
      if (!same_order && random_.OneIn(2)) {
        for (Layout& each : trial.layouts) {
          if (random_.OneIn(2)) each = static_cast<Layout>(random_.Between(0, kLayouts - 1));
        }
      }
      trial.side = random_.OneIn(2) ? Side::kStart : Side::kEnd;
      trial.share = layout != Layout::kShifted;
      if (random_.OneIn(kLayouts)) ++next_layout_;  // Or each target would keep to some layouts.

      Outputs outputs;
      LANEWISE_RETURN_IF_ERROR(Attempt(problem, trial, outputs));
      if (outputs == contiguous) continue;
      LANEWISE_RETURN_IF_ERROR(Blame(problem, trial, expectation.Check(outputs)));
      const bool is_map = subject_.reference->reduced_axes == 0;
      if (is_map || (layout == Layout::kShifted && !subject_.reference->unordered)) {
        LANEWISE_RETURN_IF_ERROR(Blame(problem, trial, CheckSameBits(problem, outputs, contiguous),
                                       " in aligned, contiguous arrays"));
      }
    }
    return {};
  }

  Status CheckRowAlone(const Problem& batch, const Trial& trial, const Outputs& outputs) {
    const std::optional<Axis> axis = BatchAxis(subject_);
    if (!axis || batch.geometry[*axis] < 2 || subject_.reference->unordered) return {};
    const int64_t rows = batch.geometry[*axis];
    const int64_t row = random_.Between(0, rows - 1);
    const Problem alone = Resized(batch, *axis, 1, row);
    if (!alone.AssertsHold()) return {};
    Outputs expected;
    for (const Bytes& all : outputs) {
      const int64_t bytes = std::ssize(all) / rows;
      expected.emplace_back(all.begin() + row * bytes, all.begin() + (row + 1) * bytes);
    }
    Outputs actual;
    LANEWISE_RETURN_IF_ERROR(Attempt(alone, trial, actual));
    if (actual == expected) return {};
    return Blame(alone, trial, CheckSameBits(alone, actual, expected),
                 " as row " + std::to_string(row) + " of " + std::to_string(rows));
  }

  // Lengthens `axis` until the kernel uses threads, which must change no bit.
  Status CheckThreads(Axis axis) {
    const std::span<const Axis> main_axes = subject_.kernel->parameters[subject_.MainArray()].axes;
    const int64_t others = axis == main_axes.back() || subject_.Axes().size() > 2 ? 3 : 37;
    Recipe recipe = {.focus = axis, .flags = random_.Bits()};
    Problem seed;
    // Asserts may rule out these sizes, or be met by an empty axis.
    for (int64_t more = 0;; ++more) {
      for (const Axis each : subject_.Axes()) {
        recipe.geometry.Set(each, (each == axis ? 211 : others) + more);
      }
      if (Draw(recipe, seed) && Volume(seed) > 0) break;
      if (more == kMostRedraws) return {};
    }
    // The narrowest vectors make threads pay soonest.
    const Target& target = quick_ ? options_.targets.back() : random_.Pick(options_.targets);
    Trial trial = {target.name, random_.Pick(variants_)};
    trial.layouts.assign(seed.inputs.size(),
                         quick_ || random_.OneIn(2) ? Layout::kContiguous : Layout::kTransposed);

    // A lookup's axis adds to the volume, but not to the work.
    int64_t most = kMostThreadedElements;
    for (const Lookup& lookup : subject_.kernel->lookups) {
      if (lookup.axis != axis) most = 8 * kMostThreadedElements;
    }
    for (; threaded_volume_ <= most; threaded_volume_ *= 3) {
      // A multiple of the seed's size is likely to satisfy the same asserts.
      const int64_t times = threaded_volume_ / Volume(seed) + 1;
      const Problem problem = Resized(seed, axis, times * seed.geometry[axis]);
      if (!problem.AssertsHold()) return {};
      Outputs threaded;
      trial.threads = static_cast<int>(random_.Between(2, 7));
      const Status status = Attempt(problem, trial, threaded);
      if (status.code() == StatusCode::kInvalidValue && MayOverflow(problem, axis)) break;
      LANEWISE_RETURN_IF_ERROR(status);
      if (runner_.was_threaded()) return CompareWithOneThread(problem, trial, threaded);
    }
    threaded_volume_ = kFirstThreadedVolume;
    return {};
  }

  Status CompareWithOneThread(const Problem& problem, const Trial& trial, const Outputs& threaded) {
    if (!quick_)
      LANEWISE_RETURN_IF_ERROR(Blame(problem, trial, Expectation(problem).Check(threaded)));
    if (subject_.reference->unordered) return {};
    Trial serial = trial;
    serial.threads = 1;
    Outputs outputs;
    LANEWISE_RETURN_IF_ERROR(Attempt(problem, serial, outputs));
    return Blame(problem, trial, CheckSameBits(problem, threaded, outputs), " on one thread");
  }

  Status Attempt(const Problem& problem, const Trial& trial, Outputs& outputs) {
    const Status status = runner_.Run(problem, trial, outputs);
    ++coverage_.calls;
    if (runner_.was_threaded()) ++coverage_.threaded_calls;
    return Blame(problem, trial, status);
  }

  static Status Blame(const Problem& problem, const Trial& trial, const Status& status,
                      std::string_view contrast = {}) {
    if (status.ok()) return {};
    return Error(status.code(), trial.Describe(problem), ": ", status.message(), contrast);
  }

  static constexpr int64_t kFirstThreadedVolume = 12000;
  static constexpr int64_t kMostRedraws = 7;

  const Subject& subject_;
  const CheckOptions& options_;
  Coverage& coverage_;
  const bool quick_;
  Random random_;
  TrialRunner runner_;
  std::vector<std::string_view> variants_;
  int64_t next_layout_ = 0;
  int64_t threaded_volume_ = kFirstThreadedVolume;
  int64_t checked_ = 0;  // Problems that were not empty.
  Status unsampled_;
};

}  // namespace

Status Check(const Subject& subject, const CheckOptions& options, Coverage& coverage) {
  return Checker(subject, options, coverage).Run();
}

}  // namespace lanewise::harness
