#include "harness/sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "harness/plain.h"
#include "runtime/dtype.h"

namespace lanewise::harness {
namespace {

// How the search for acceptable scalars and sizes widens, in attempts.
constexpr int kAttemptsOnScalars = 48;
constexpr int kAttemptsSparingFocus = 400;
constexpr int kAttempts = 1000;
constexpr double kAffordableVolume = 1 << 16;  // That changed sizes may always reach.
constexpr int kRedraws = 200;
constexpr int kDataAttempts = 4;

template <class T>
constexpr bool kIsFloat = !std::is_integral_v<T>;

template <class V>
void Put(DType dtype, V value, Bytes& array, int64_t offset) {
  VisitType(dtype, [&]<class T>(T) {
    const T element = Plain::Store<T>(value);
    std::memcpy(&array[offset * sizeof(T)], &element, sizeof(T));
  });
}

class Sampler {
 public:
  Sampler(const Subject& subject, const Recipe& recipe, Random& random, Problem& problem)
      : subject_(subject), recipe_(recipe), random_(random), problem_(problem) {
    const size_t count = subject.kernel->parameters.size();
    problem = {subject, recipe.geometry, std::vector<Bytes>(count), std::vector(count, -1), {}};
  }

  bool ChooseScalarsAndSizes() {
    const double most = std::max(4 * Volume(recipe_.geometry), kAffordableVolume);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      problem_.geometry = recipe_.geometry;
      if (attempt >= kAttemptsOnScalars) ChangeSizes(attempt >= kAttemptsSparingFocus);
      if (Volume(problem_.geometry) > most) continue;
      landmarks_.assign(subject_.reference->landmarks.begin(), subject_.reference->landmarks.end());
      for (const Axis axis : subject_.Axes()) {
        landmarks_.push_back(static_cast<double>(problem_.geometry[axis]));
      }
      ChooseScalars(attempt);
      if (problem_.AssertsHold() && LookupsArePossible()) return true;
    }
    return false;
  }

  bool ChooseData() {
    for (size_t number = 0; number < problem_.inputs.size(); ++number) {
      const Parameter& parameter = problem_.parameter(number);
      if (!parameter.is_array() || parameter.role == Role::kOut) continue;
      const int64_t count = problem_.geometry.ElementsOf(parameter);
      problem_.inputs[number].resize(count * SizeOf(problem_.dtype(number)));
      VisitType(problem_.dtype(number), [&]<class T>(T) { Fill<T>(number, count); });
    }
    for (int round = 0; round < kRedraws; ++round) {
      if (Assumed([&](int number, int64_t offset) { Redraw(number, offset, round); })) return true;
    }
    return false;
  }

  void Broadcast() {
    for (size_t number = 0; number < problem_.inputs.size(); ++number) {
      const std::vector<int64_t> shape = problem_.geometry.ShapeOf(problem_.parameter(number));
      Bytes array = problem_.inputs[number];
      if (problem_.parameter(number).role != Role::kIn || shape.empty() || array.empty()) continue;
      const int64_t dimension = random_.Between(0, std::ssize(shape) - 1);
      int64_t stride = SizeOf(problem_.dtype(number));
      for (size_t inner = dimension + 1; inner < shape.size(); ++inner) stride *= shape[inner];
      for (int64_t at = 0; at < std::ssize(array); at += stride) {
        if (at / stride % shape[dimension] != 0)
          std::memcpy(&array[at], &array[at - stride], stride);
      }
      if (TryToReplace(number, std::move(array))) {
        problem_.constant_dimensions[number] = static_cast<int>(dimension);
      }
    }
  }

  void ChooseAlias() {
    std::vector<Problem::Alias> pairs;
    for (size_t output = 0; output < problem_.inputs.size(); ++output) {
      for (size_t input = 0; input < problem_.inputs.size(); ++input) {
        if (CanAlias(output, input)) pairs.push_back({output, input});
      }
    }
    if (pairs.empty()) return;
    const Problem::Alias pair = random_.Pick(pairs);
    if (problem_.parameter(pair.output).role == Role::kOut ||
        TryToReplace(pair.output, problem_.inputs[pair.input])) {
      problem_.alias = pair;
    }
  }

 private:
  double Volume(const Geometry& geometry) const {
    double volume = 1;
    for (const Axis axis : subject_.Axes()) volume *= std::max<int64_t>(geometry[axis], 1);
    return volume;
  }

  bool Assumed(Reject reject) const {
    bool holds = true;
    subject_.reference->check_assumptions(FrameOf(problem_).get(), [&](int number, int64_t offset) {
      holds = false;
      reject(number, offset);
    });
    return holds;
  }

  bool TryToReplace(size_t number, Bytes array) {
    std::swap(problem_.inputs[number], array);
    if (Assumed([](int, int64_t) {})) return true;
    std::swap(problem_.inputs[number], array);
    return false;
  }

  bool CanAlias(size_t output, size_t input) const {
    const uint64_t both = uint64_t{1} << output | uint64_t{1} << input;
    return problem_.parameter(output).is_written() && problem_.parameter(input).role == Role::kIn &&
           problem_.dtype(output) == problem_.dtype(input) &&
           std::ranges::equal(problem_.parameter(output).axes, problem_.parameter(input).axes) &&
           (subject_.reference->private_parameters & both) == 0 &&
           problem_.constant_dimensions[input] < 0 && !subject_.reference->unordered;
  }

  bool LookupsArePossible() const {
    return std::ranges::all_of(subject_.kernel->lookups, [&](const Lookup& lookup) {
      return problem_.geometry[lookup.axis] > 0 ||
             problem_.geometry.ElementsOf(problem_.parameter(lookup.positions)) == 0;
    });
  }

  // How many positions the array may name, or 0 if no `take` reads positions from it.
  int64_t PositionLimit(size_t number) const {
    int64_t limit = 0;
    for (const Lookup& lookup : subject_.kernel->lookups) {
      const int64_t size = problem_.geometry[lookup.axis];
      if (lookup.positions == number) limit = limit == 0 ? size : std::min(limit, size);
    }
    return limit;
  }

  // Tries the relations that an `assert` on sizes is likely to want.
  void ChangeSizes(bool focus_too) {
    const std::vector<Axis> axes = subject_.Axes();
    for (const Axis axis : axes) {
      if ((axis == recipe_.focus && !focus_too) || random_.OneIn(2)) continue;
      int64_t constant = random_.Between(1, 4);
      if (!subject_.reference->landmarks.empty() && !random_.OneIn(4)) {
        const double landmark = random_.Pick(subject_.reference->landmarks);
        if (landmark >= 1 && landmark <= 1 << 16) constant = static_cast<int64_t>(landmark);
      }
      const int64_t own = problem_.geometry[axis];
      const int64_t other = problem_.geometry[random_.Pick(axes)];
      problem_.geometry.Set(
          axis, random_.Pick(std::array{constant, constant + 1, other, other + 1, other / constant,
                                        other * std::min<int64_t>(constant, 4),
                                        (own + constant - 1) / constant * constant}));
    }
  }

  void ChooseScalars(int attempt) {
    uint64_t flags = attempt < kAttemptsOnScalars / 4 ? recipe_.flags : random_.Bits();
    const bool typical = recipe_.values == Values::kTypical;
    for (size_t number = 0; number < problem_.inputs.size(); ++number) {
      const Parameter& parameter = problem_.parameter(number);
      if (parameter.is_array()) continue;
      const DType dtype = problem_.dtype(number);
      Bytes& scalar = problem_.inputs[number];
      scalar.resize(SizeOf(dtype));
      const auto put_default = [&]<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) Put(dtype, value, scalar, 0);
      };
      const bool has_default = !std::holds_alternative<Omitted>(parameter.fallback);
      const bool flag = dtype == DType::kBool && (std::exchange(flags, flags >> 1) & 1) != 0;
      if (has_default && (typical ? attempt == 0 : dtype != DType::kBool && random_.OneIn(2))) {
        std::visit(put_default, parameter.fallback);
      } else if (dtype == DType::kBool) {
        Put(dtype, flag, scalar, 0);
      } else if (attempt >= 4 && random_.OneIn(3)) {
        Put(dtype, Anywhere(), scalar, 0);
      } else if (dtype == DType::kI64) {
        Put(dtype, random_.Between(1, 9), scalar, 0);
      } else {
        Put(dtype, 0.0625 + 0.875 * random_.Unit(), scalar, 0);
      }
      const Argument value = problem_.Scalar(number);
      if (const auto* real = std::get_if<double>(&value)) landmarks_.push_back(*real);
      if (const auto* whole = std::get_if<int64_t>(&value)) {
        landmarks_.push_back(static_cast<double>(*whole));
      }
    }
  }

  // Of either sign, and below 2^e for an e in [least, most].
  double Real(int least, int most) {
    const double fraction = 2 * random_.Unit() - 1;
    return std::ldexp(fraction, static_cast<int>(random_.Between(least, most)));
  }

  // At, near or between the numbers that the kernel's conditions mention, or of any scale.
  double Anywhere() {
    if (landmarks_.empty() || random_.OneIn(4)) return Real(-20, 20);
    const double landmark = random_.Pick(landmarks_);
    const double near = landmark + Real(-8, 4) * std::max(1.0, std::abs(landmark) / 16);
    const double other = random_.Pick(landmarks_);
    const double between = landmark + (other - landmark) * random_.Unit();
    return random_.Pick(std::array{landmark, near, near, between, between});
  }

  template <class T>
  T Special() {
    if constexpr (std::is_same_v<T, bool>) {
      return random_.OneIn(2);
    } else {
      const uint64_t bits = random_.Bits();
      T element;
      std::memcpy(&element, &bits, sizeof(T));
      if (random_.OneIn(3)) return element;
      if (random_.OneIn(4)) {  // The smallest subnormals, or small integers.
        const uint64_t low_bits = bits & 3;
        std::memcpy(&element, &low_bits, sizeof(T));
        return element;
      }
      using Limits = std::numeric_limits<std::conditional_t<sizeof(T) == 8, double, float>>;
      static constexpr auto kSpecials = std::to_array<double>(
          {0, 0.5, 1, 1.5, 2.5, 88.7, 104, 127.5, 65504, 0x1p31, 0x1p63, Limits::min(),
           Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
      const double magnitude = random_.Pick(kSpecials);
      const double special = random_.OneIn(2) ? magnitude : -magnitude;
      if constexpr (std::is_same_v<T, float>) {
        // RISC-V drops a NaN's sign when it converts, and all CPUs must draw the same data.
        return std::copysign(static_cast<float>(special), std::signbit(special) ? -1.0F : 1.0F);
      }
      return Plain::Store<T>(special);
    }
  }

  template <class T>
  void Fill(size_t number, int64_t count) {
    const std::span<const Axis> main_axes = problem_.parameter(subject_.MainArray()).axes;
    const int64_t row = main_axes.empty() ? 1 : problem_.geometry[main_axes.back()];
    const int64_t limit = PositionLimit(number);
    const bool typical = recipe_.values == Values::kTypical;
    const bool spread = !typical && random_.OneIn(3);
    // Specials are sometimes rare, or each reduction would end as NaN.
    const bool rare = subject_.reference->reduced_axes != 0 && !random_.OneIn(4);
    const int64_t rarity = rare ? std::max<int64_t>(row, 3) : 3;
    // Masks are sometimes nearly constant, or `any` and `all` would never vary.
    const int64_t mask_rarity = spread ? std::max<int64_t>(row, 2) : 2;
    const bool usual_mask = random_.OneIn(2);
    // Without this, a sum's terms would cancel and a `max` could start from zero unnoticed.
    const double offset = typical || spread ? 0 : random_.Pick(std::array{0.0, 0.0, -4.0, 4.0});

    const auto draw = [&]() -> T {
      if (limit > 0) return Plain::Store<T>(random_.Between(0, limit - 1));
      if (recipe_.values == Values::kSpecial && random_.OneIn(rarity)) return Special<T>();
      if constexpr (kIsFloat<T>) {
        return Plain::Store<T>(offset + (spread ? Real(-10, 5) : Real(1, 1)));
      } else if constexpr (std::is_same_v<T, bool>) {
        return usual_mask != random_.OneIn(mask_rarity);
      } else if constexpr (sizeof(T) <= 2) {
        return static_cast<T>(random_.Bits());
      } else {  // Wide integers are often labels.
        if (spread) return Plain::Store<T>(Real(1, 30));
        if (!typical && random_.OneIn(8)) return Plain::Store<T>(Anywhere());
        return Plain::Store<T>(random_.Between(0, std::max<int64_t>(row - 1, 0)));
      }
    };
    std::generate_n(reinterpret_cast<T*>(problem_.inputs[number].data()), count, draw);
  }

  // Copying neighbours makes a value that passes spread, however small the domain is.
  void Redraw(int number, int64_t offset, int round) {
    const DType dtype = problem_.dtype(number);
    const int64_t size = SizeOf(dtype);
    Bytes& array = problem_.inputs[number];
    if (round % 2 == 1) {
      const int64_t from = random_.Between(0, std::ssize(array) / size - 1);
      std::memmove(&array[offset * size], &array[from * size], size);
    } else if (const int64_t limit = PositionLimit(number); limit > 0) {
      Put(dtype, random_.Between(0, limit - 1), array, offset);
    } else if (dtype == DType::kBool) {
      Put(dtype, random_.OneIn(2), array, offset);
    } else {
      Put(dtype, round < 8 ? Real(1, 1) : Anywhere(), array, offset);
    }
  }

  const Subject& subject_;
  const Recipe& recipe_;
  Random& random_;
  Problem& problem_;
  std::vector<double> landmarks_;  // The reference's, and this problem's sizes and scalars.
};

}  // namespace

Status Sample(const Subject& subject, const Recipe& recipe, Random& random, Problem& problem) {
  for (int attempt = 0; attempt < kDataAttempts; ++attempt) {
    Sampler sampler(subject, recipe, random, problem);
    if (!sampler.ChooseScalarsAndSizes()) {
      return Error(StatusCode::kInvalidValue, subject.Name(),
                   ": found no scalars and sizes that satisfy its `assert`s");
    }
    if (!sampler.ChooseData()) continue;
    if (recipe.broadcast) sampler.Broadcast();
    if (recipe.alias) sampler.ChooseAlias();
    return {};
  }
  return Error(StatusCode::kInvalidValue, subject.Name(),
               ": found no data that satisfies its `assume`s");
}

}  // namespace lanewise::harness
