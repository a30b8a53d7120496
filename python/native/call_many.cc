#include "python/native/call_many.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <optional>
#include <vector>

#include "python/native/batch.h"
#include "python/native/openmp.h"
#include "python/native/operand.h"
#include "python/native/torch.h"
#include "runtime/call.h"

namespace lanewise::python {
namespace {

using enum StatusCode;

class Batch {
 public:
  explicit Batch(const Options& options) : options_(options) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  // Unless the calls have run, their counters go back to what they were.
  ~Batch() {
    for (; !advanced_.empty(); advanced_.pop_back()) {
      Store(advanced_.back().counter, advanced_.back().steps);
    }
  }

  // Reads and checks a call for each of `rows`, which hold its first arguments.
  Status Add(const Kernel& kernel, const nb::list& rows, const nb::dict& shared, bool counted) {
    const size_t count = rows.size();
    const size_t arrays = std::ranges::count_if(kernel.parameters, &Parameter::is_array);
    operands_.emplace_back().reserve(arrays + count * (arrays + (counted ? 1 : 0)));
    calls_.reserve(calls_.size() + count);

    std::vector<Argument> common(kernel.parameters.size());
    size_t first_shared = common.size();
    for (const auto [name, object] : shared) {
      const size_t number = std::ranges::find(kernel.parameters, TextOf(name), &Parameter::name) -
                            kernel.parameters.begin();
      if (number == common.size()) {
        return Error(kInvalidType, kernel.name, ": has no argument '", TextOf(name), "'");
      }
      LANEWISE_RETURN_IF_ERROR(Read(kernel, number, object, common[number]));
      first_shared = std::min(first_shared, number);
    }

    std::span<Argument> unused = arguments_.emplace_back(count * common.size());
    for (size_t i = 0; i < count; ++i, unused = unused.subspan(common.size())) {
      const auto row = nb::cast<nb::tuple>(rows[i]);
      if (row.size() > first_shared) {
        return Error(kInvalidType, kernel.name, ": takes at most ", first_shared,
                     " arguments in a row; got ", row.size());
      }
      std::ranges::copy(common, unused.begin());
      Status status = AddCall(kernel, row, counted, unused.first(common.size()));
      if (status.ok()) continue;
      if (count == 1) return status;
      return Error(status.code(), status.message(), " (in call ", i + 1, " of ", count, ")");
    }
    return {};
  }

  Status Run() {
    Status status;
    {
      std::optional<nb::gil_scoped_release> released;
      if (elements_ >= kReleaseGilFrom) released.emplace();
      status = RunBatch(calls_, options_);
    }
    if (status.ok()) advanced_.clear();
    BumpVersions(written_tensors_);
    return status;
  }

 private:
  struct Advance {
    void* counter;
    float steps;  // Before it.
  };

  static float Load(const void* counter) {
    float value = 0;
    std::memcpy(&value, counter, sizeof(value));
    return value;
  }
  static void Store(void* counter, float value) { std::memcpy(counter, &value, sizeof(value)); }

  Status AddCall(const Kernel& kernel, const nb::tuple& row, bool counted,
                 std::span<Argument> arguments) {
    const size_t given = row.size();
    size_t number = 0;
    for (; number < given; ++number) {
      const nb::handle object = PyTuple_GetItem(row.ptr(), static_cast<Py_ssize_t>(number));
      LANEWISE_RETURN_IF_ERROR(counted && number + 1 == given
                                   ? Blame(kernel, number, Count(object, arguments[number]))
                                   : Read(kernel, number, object, arguments[number]));
    }
    for (; number < arguments.size(); ++number) {
      const Parameter& parameter = kernel.parameters[number];
      if (parameter.is_array() && std::holds_alternative<Omitted>(arguments[number])) {
        return Error(kInvalidType, kernel.name, ": argument '", parameter.name, "' is missing");
      }
    }
    BatchedCall call = {&kernel, nullptr, arguments};
    LANEWISE_RETURN_IF_ERROR(FindInstance(kernel, arguments, std::nullopt, call.instance));
    LANEWISE_RETURN_IF_ERROR(CheckCall(call, options_));
    calls_.push_back(call);
    elements_ += std::min(Elements(call), kReleaseGilFrom);
    return {};
  }

  Status Read(const Kernel& kernel, size_t number, nb::handle object, Argument& argument) {
    const Parameter& parameter = kernel.parameters[number];
    return Blame(kernel, number,
                 parameter.is_array()
                     ? Hold(object, parameter.is_written(), argument)
                     : ReadScalar(object, kernel.instances[0].dtypes[number], argument));
  }

  Status Hold(nb::handle object, bool written, Argument& argument) {
    Operand& operand = operands_.back().emplace_back();
    LANEWISE_RETURN_IF_ERROR(ReadArray(object, modes_, operand));
    argument = operand.array();
    if (written && operand.kind == ArrayKind::kTorch) written_tensors_.push_back(object.ptr());
    return {};
  }

  // Advances `counter` and makes `argument` its new value. Several calls may share one.
  Status Count(nb::handle counter, Argument& argument) {
    LANEWISE_RETURN_IF_ERROR(Hold(counter, /*written=*/true, argument));
    const Array array = std::get<Array>(argument);
    if (array.dtype != DType::kF32 || array.rank != 0 || !array.writable || array.data == nullptr) {
      return Error(kInvalidType, "must be a writable f32 array with no axes");
    }
    const float steps = Load(array.data);
    if (!(std::abs(steps) < 0x1p62F)) return Error(kInvalidValue, "is not a count of steps");
    argument = static_cast<int64_t>(steps) + 1;
    advanced_.push_back({array.data, steps});
    Store(array.data, steps + 1);
    return {};
  }

  Options options_;
  TorchModes modes_;
  // For each group. Arguments point into these, so each has room reserved and never moves.
  std::vector<std::vector<Operand>> operands_;
  std::vector<PyObject*> written_tensors_;
  std::vector<Advance> advanced_;
  std::vector<std::vector<Argument>> arguments_;
  std::vector<BatchedCall> calls_;
  int64_t elements_ = 0;
};

void CallMany(const nb::list& groups, const OpenMp* openmp, int team) {
  std::optional<OpenMpExecutor> hosted;
  Options options = {.target = ChosenTarget(), .executor = &DefaultExecutor()};
  if (openmp != nullptr) options.executor = &hosted.emplace(*openmp, std::max(team, 1));
  Batch batch(options);
  for (const nb::handle group : groups) {
    RaiseIfError(batch.Add(nb::cast<const Kernel&>(group[0]), nb::cast<nb::list>(group[1]),
                           nb::cast<nb::dict>(group[2]), nb::cast<bool>(group[3])));
  }
  RaiseIfError(batch.Run());
}

}  // namespace

void DefineCallMany(nb::module_& module) {
  nb::class_<OpenMp>(module, "OpenMp").def_static("of", [](const nb::bytes& path) {
    return OpenMp::Of(path.c_str());
  });
  module.def("ask_for_huge_pages", [](uintptr_t address, int64_t bytes) {
    AskForHugePages(reinterpret_cast<void*>(address), bytes);  // NOLINT(performance-no-int-to-ptr)
  });
  module.def("call_many", CallMany, nb::arg("groups"), nb::arg("openmp").none(), nb::arg("team"));
}

}  // namespace lanewise::python
