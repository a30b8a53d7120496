// Runs each kernel's passes, and its scalar and auto-vectorised loops, for QEMU to trace. It stands
// in for the runtime, so that a trace holds nothing else.
//
// For each call between two of LanewiseMark, it prints: kernel, instance, code, elements.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/plain.h"
#include "harness/reference.h"
#include "runtime/program.h"
#include "runtime/registry.h"

extern "C" [[gnu::noinline]] void LanewiseMark() { asm volatile("" ::: "memory"); }

namespace lanewise {
namespace {

constexpr int64_t kLength = 512;  // At least eight trips of any modelled CPU's loop.
constexpr int64_t kScalarLength = 64;
constexpr int64_t kLinesAcross = 8;
constexpr int64_t kMostElements = kLength * kLinesAcross;

using Memory = std::array<int64_t, kMostElements>;

std::vector<const Kernel*>& Registered() {
  static std::vector<const Kernel*> kernels;
  return kernels;
}

// Floats in [0.25, 1.25), and integers that are valid positions.
const void* Samples(DType dtype) {
  static std::array<Memory, kDTypeCount> samples;
  static std::array<bool, kDTypeCount> filled;
  const auto index = static_cast<size_t>(dtype);
  if (!std::exchange(filled[index], true)) {
    VisitType(dtype, [&]<class T>(T /*zero*/) {
      if constexpr (!std::is_integral_v<T>) {
        auto* elements = reinterpret_cast<T*>(samples[index].data());
        for (int i = 0; i < kMostElements; ++i) {
          elements[i] = harness::Plain::Store<T>(0.25F + static_cast<float>(i * 39 % 64) / 64);
        }
      }
    });
  }
  return samples[index].data();
}

// Memory to write to, and for passes to read: they do not branch on ordinary values.
std::byte* Scratch(size_t number) {
  static std::array<Memory, kMaxArraySlots> scratch;
  return reinterpret_cast<std::byte*>(scratch[number % scratch.size()].data());
}

// A scalar's default, or else 1.
Uniform ScalarValue(const Parameter& parameter, DType dtype) {
  if (const auto* value = std::get_if<double>(&parameter.fallback)) return Uniform(*value);
  if (const auto* value = std::get_if<int64_t>(&parameter.fallback)) return Uniform(*value);
  if (const auto* value = std::get_if<bool>(&parameter.fallback)) return Uniform(*value);
  return dtype == DType::kF64 ? Uniform(1.0) : Uniform(int64_t{1});
}

// One instance on one row, or on a few if it reduces across them.
class Case {
 public:
  Case(const Kernel& kernel, const Instance& instance, int64_t length)
      : kernel_(kernel), instance_(instance) {
    const auto rank = [](const Parameter& parameter) { return parameter.axes.size(); };
    const std::span<const Axis> axes = std::ranges::max(kernel.parameters, {}, rank).axes;
    long_axis_ = axes.empty() ? kLeading : axes.back();
    sizes_.fill(1);
    for (const Stage& stage : instance.program->stages) {
      if (WalksAcross(stage) && Count(axes) == 1) sizes_[stage.inner[0]] = kLinesAcross;
    }
    sizes_[long_axis_] = length;
    elements_ = Count(axes);
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      scalars_.push_back(ScalarValue(kernel.parameters[i], instance.dtypes[i]));
    }
  }

  void RunPasses() const {
    const Program& program = *instance_.program;
    std::array<Uniform, kMaxUniforms> uniforms;
    const std::string_view failed =
        program.prepare(scalars_.data(), sizes_.data(), uniforms.data());
    if (!failed.empty()) {
      Print(stderr, {kernel_.name, "its default arguments break an assert", failed}, elements_);
      std::exit(EXIT_FAILURE);
    }
    for (const Stage& stage : program.stages) {
      std::vector<Operand> slots(stage.slots.size());
      for (size_t i = 0; i < slots.size(); ++i) slots[i].data = Scratch(i);
      const bool across = WalksAcross(stage);
      const Tile tile = {.lines = Count(across ? stage.inner : stage.outer),
                         .width = Count(across ? stage.outer : stage.inner),
                         .slots = slots.data(),
                         .uniforms = uniforms.data()};
      for (const Step& step : stage.steps) {
        const StepCode& code = program.code[0].steps[step.function];
        if (step.is_pass) Trace("lanewise", across ? code.across : code.along, tile);
      }
    }
  }

  void RunLoops(const harness::Reference& reference) const {
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
    for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
      const bool is_array = kernel_.parameters[i].is_array();
      inputs.push_back(is_array ? Samples(instance_.dtypes[i]) : &scalars_[i]);
      outputs.push_back(Scratch(i));
    }
    const harness::Frame frame = {sizes_.data(), inputs.data(), outputs.data()};
    Trace(reference.library, reference.plain, frame);
  }

 private:
  static void Print(FILE* file, std::initializer_list<std::string_view> words, int64_t elements) {
    for (const std::string_view word : words) {
      std::fprintf(file, "%.*s\t", static_cast<int>(word.size()), word.data());
    }
    std::fprintf(file, "%d\n", static_cast<int>(elements));
  }

  template <class Argument>
  void Trace(std::string_view code, void (*function)(const Argument&),
             const Argument& argument) const {
    Print(stdout, {kernel_.name, instance_.name, code}, elements_);
    LanewiseMark();
    function(argument);
    LanewiseMark();
  }

  bool WalksAcross(const Stage& stage) const {
    return stage.walks_across && std::ranges::count(stage.outer, long_axis_) > 0;
  }

  int64_t Count(std::span<const Axis> axes) const {
    return std::transform_reduce(axes.begin(), axes.end(), int64_t{1}, std::multiplies(),
                                 [&](Axis axis) { return sizes_[axis]; });
  }

  const Kernel& kernel_;
  const Instance& instance_;
  Axis long_axis_;
  std::array<int64_t, kMaxAxes> sizes_;
  int64_t elements_;
  std::vector<Uniform> scalars_;
};

}  // namespace

Registration::Registration(const Kernel& kernel) : kernel_(kernel) {
  Registered().push_back(&kernel_);
}

Registration::~Registration() { std::erase(Registered(), &kernel_); }

}  // namespace lanewise

int main() {
  using lanewise::Case;
  using lanewise::harness::ReferenceList;
  for (const lanewise::Kernel* kernel : lanewise::Registered()) {
    for (const lanewise::Instance& instance : kernel->instances) {
      const auto* scalar = ReferenceList::Find("scalar", kernel->name, instance.name);
      const auto* vectorised = ReferenceList::Find("auto", kernel->name, instance.name);
      if (scalar == nullptr || vectorised == nullptr) continue;
      Case(*kernel, instance, lanewise::kLength).RunPasses();
      Case(*kernel, instance, lanewise::kLength).RunLoops(*vectorised);
      Case(*kernel, instance, lanewise::kScalarLength).RunLoops(*scalar);
    }
  }
}
