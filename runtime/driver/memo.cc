#include "runtime/driver/memo.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include "runtime/driver/lookup.h"
#include "runtime/driver/matmul.h"
#include "runtime/driver/one_tile.h"
#include "runtime/driver/pattern.h"
#include "runtime/driver/schedule.h"
#include "runtime/driver/steady_executor.h"
#include "runtime/driver/worker.h"

namespace lanewise {
namespace {

constexpr size_t kSetBits = 3;
constexpr size_t kWays = 4;

constinit std::atomic<uint64_t> unloadings = 0;

// A call of a program with one stage, checked and planned.
class Memo {
 public:
  Memo() {}  // NOLINT: leaves the tables untouched, where `= default` would zero them.

  // False if such a call cannot be repeated.
  bool Take(const Context& context, const Program& program, const Options& options) {
    plan_.emplace<std::monostate>();
    if (!pattern_.Take(context.kernel, context.binding, binding_)) return false;
    program_ = &program;
    target_name_ = options.target.empty() ? std::string_view() : context.target.name;
    has_scalars_ = !std::ranges::all_of(context.kernel.parameters, &Parameter::is_array);
    threads_ = SteadyExecutor(options.executor);
    context_.emplace(Context{context.kernel, binding_, uniforms_.data(), context.code,
                             context.target, context.variant, &threads_});
    return Plan();
  }

  bool Follow(std::span<const Argument> arguments, const Options& options) {
    return options.target == target_name_ && pattern_.Follow(arguments) &&
           !std::holds_alternative<std::monostate>(plan_);
  }

  // After Follow. False, with nothing written, if the call would fail or needs another plan.
  bool Run(const Instance& instance, std::span<const Argument> arguments, Executor* executor) {
    const Kernel& kernel = context_->kernel;
    std::array<Uniform, kMaxParameters> scalars;
    if (has_scalars_ && !BindScalars(kernel, instance, arguments, scalars.data()).ok())
      return false;
    const auto [program, failed] =
        PrepareBest(*instance.program, scalars.data(), binding_.axis_sizes(), uniforms_.data());
    if (program != program_ || !failed.empty()) return false;
    for (const Lookup& lookup : kernel.lookups) {
      if (!CheckPositions(kernel, binding_, context_->target, lookup).ok()) return false;
    }
    if (!threads_.Renew(executor) && !Plan()) return false;
    if (auto* tile = std::get_if<OneTile>(&plan_)) {
      tile->Run();
      return true;
    }
    if (auto* matmul = std::get_if<Matmul>(&plan_)) return matmul->Repeat().ok();
    auto& schedule = std::get<Schedule>(plan_);
    schedule.layout.Rebase(*context_);
    return RunStage(schedule).ok();
  }

 private:
  [[gnu::noinline]] bool Plan() {
    const Stage& stage = program_->stages[0];
    if (stage.product != nullptr) {
      Matmul& matmul = plan_.emplace<Matmul>(*context_, stage);
      if (matmul.Prepare().ok() && matmul.Keep()) return true;
    } else {
      if (plan_.emplace<OneTile>(*context_, stage).Place()) return true;
      Schedule& schedule = plan_.emplace<Schedule>(*context_, stage);
      if (schedule.Decide().ok() && !schedule.depends_on_addresses()) return true;
    }
    plan_.emplace<std::monostate>();
    return false;
  }

  const Program* program_;
  std::string_view target_name_;  // Empty for the default one.
  bool has_scalars_;
  SteadyExecutor threads_{nullptr};
  std::optional<Context> context_;
  Pattern pattern_;
  Binding binding_;
  std::array<Uniform, kMaxUniforms> uniforms_;
  std::variant<std::monostate, OneTile, Schedule, Matmul> plan_;
};

// One thread's memos. Like the shelf of scratch memory, it has no destructor.
class Memos {
 public:
  bool Run(const Instance& instance, std::span<const Argument> arguments, const Options& options) {
    if (is_busy_ || !options.variant.empty() || !IsCurrent()) return false;
    Set& set = SetOf(instance, arguments);
    for (Way& way : set) {
      if (way.program != instance.program || !way.memo->Follow(arguments, options)) continue;
      Memo& memo = *way.memo;
      if (&way != set.data()) std::swap(way, (&way)[-1]);  // Further from being replaced.
      const Busy busy(is_busy_);
      if (memo.Run(instance, arguments, options.executor)) return true;
    }
    return false;
  }

  void Add(const Context& context, const Instance& instance, const Program& program,
           std::span<const Argument> arguments, const Options& options) {
    const bool is_plain = options.variant.empty() &&
                          (options.target.empty() || options.target == context.target.name);
    if (is_busy_ || !is_plain || program.stages.size() != 1) return;
    if (++misses_ % kMissesForMemo != 0) return;
    thread_local const Closer closer{this};
    if (!IsCurrent()) Clear();
    if (spare_ == nullptr) spare_ = new (std::nothrow) Memo;
    const Busy busy(is_busy_);
    if (spare_ == nullptr || !spare_->Take(context, program, options)) return;
    Set& set = SetOf(instance, arguments);
    Way& way = *std::find_if(set.begin(), set.end() - 1, [](Way& one) { return !one.program; });
    way = {instance.program, std::exchange(spare_, way.memo)};
  }

 private:
  struct Way {
    const Program* program;  // Null if there is no memo.
    Memo* memo;
  };
  using Set = std::array<Way, kWays>;

  // An executor may make calls of its own on this thread, which must leave the memos alone.
  class Busy {
   public:
    explicit Busy(bool& flag) : flag_(flag) { flag_ = true; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { flag_ = false; }

   private:
    bool& flag_;
  };

  // Frees the memos when their thread ends.
  struct Closer {
    Memos* memos;
    ~Closer() {
      if (!std::exchange(memos->is_busy_, true)) memos->Clear();
    }
  };

  // The first array's first size spreads one instance's shapes over the sets.
  Set& SetOf(const Instance& instance, std::span<const Argument> arguments) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    uint64_t key = reinterpret_cast<uintptr_t>(instance.program);
    for (const Argument& argument : arguments) {
      const Array* array = std::get_if<Array>(&argument);
      if (array == nullptr) continue;
      if (array->rank > 0 && array->shape != nullptr) key += array->shape[0];
      break;
    }
    return sets_[key * kGoldenRatio >> (64 - kSetBits)];
  }

  bool IsCurrent() const { return unloadings_ == unloadings.load(std::memory_order_relaxed); }

  void Clear() {
    unloadings_ = unloadings;
    delete std::exchange(spare_, nullptr);
    for (Set& set : sets_) {
      for (Way& way : set) delete std::exchange(way, {}).memo;
    }
  }

  bool is_busy_ = false;
  uint32_t misses_ = 0;
  uint64_t unloadings_ = 0;
  Memo* spare_ = nullptr;  // So that a call that cannot be remembered replaces none.
  std::array<Set, 1 << kSetBits> sets_ = {};
};

constinit thread_local Memos memos;

}  // namespace

bool RunRemembered(const Instance& instance, std::span<const Argument> arguments,
                   const Options& options) {
  return memos.Run(instance, arguments, options);
}

void Remember(const Context& context, const Instance& instance, const Program& program,
              std::span<const Argument> arguments, const Options& options) {
  memos.Add(context, instance, program, arguments, options);
}

void ForgetCalls() { ++unloadings; }

}  // namespace lanewise
