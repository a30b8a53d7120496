#include "runtime/driver/run.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>

#include "runtime/driver/messages.h"
#include "runtime/driver/schedule.h"
#include "runtime/driver/worker.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace {

struct TemporaryArray {
  Array array;
  std::array<int64_t, kMaxDimensions> shape;
  std::array<int64_t, kMaxDimensions> strides;
};

// Lays `temporary` out in C order. Returns its bytes, or -1 if they pass kMaxCount.
int64_t Describe(const Binding& binding, const Temporary& temporary, TemporaryArray& made) {
  int rank = 0;
  binding.ForEachDimension(temporary.axes, [&](int dimension, int /*position*/) {
    made.shape[rank++] = binding.size(dimension);
  });
  made.array = {nullptr, temporary.dtype, true, rank, made.shape.data(), made.strides.data()};
  int64_t bytes = SizeOf(temporary.dtype);
  while (rank-- > 0) {
    made.strides[rank] = bytes;
    if (!Scale(bytes, made.shape[rank])) return -1;
  }
  return static_cast<int64_t>(Scratch::Aligned(bytes));
}

Status AttachTemporaries(const Kernel& kernel, std::span<const Temporary> temporaries,
                         Scratch& memory, Binding& binding) {
  const size_t header = Scratch::Aligned(temporaries.size() * sizeof(TemporaryArray));
  auto total = static_cast<int64_t>(header);
  for (const Temporary& temporary : temporaries) {
    TemporaryArray measured;
    const int64_t bytes = Describe(binding, temporary, measured);
    if (bytes < 0 || (total += bytes) > kMaxCount) {
      return Error(StatusCode::kOutOfMemory, kernel.name,
                   ": its intermediate values are too large");
    }
  }
  LANEWISE_RETURN_IF_ERROR(memory.Reserve(total));
  std::byte* next = memory.data() + header;
  for (size_t i = 0; i < temporaries.size(); ++i) {
    auto& made = *new (memory.data() + i * sizeof(TemporaryArray)) TemporaryArray;
    const int64_t bytes = Describe(binding, temporaries[i], made);
    made.array.data = next;
    next += bytes;
    binding.Attach(kernel.parameters.size() + i, made.array, temporaries[i].axes);
  }
  return {};
}

// Schedules `stage`, if it has anything to do, and hands the schedule to `use`.
template <class Use>
Status WithSchedule(const Context& context, const Stage& stage, const Use& use) {
  const Binding& binding = context.binding;
  if (binding.IsEmpty(stage.outer)) return {};
  if (binding.IsEmpty(stage.inner)) {
    if (!stage.reduces) return {};
    if (stage.needs_elements) {
      const Axis axis =
          *std::ranges::find(stage.inner, 0, [&](Axis a) { return binding.axis_sizes()[a]; });
      return Error(StatusCode::kInvalidValue, context.kernel.name, ": axis '",
                   context.kernel.axes[axis],
                   "' is empty, and a max, min, argmax or argmin of nothing has no value");
    }
  }
  Schedule schedule(context, stage);
  LANEWISE_RETURN_IF_ERROR(schedule.Decide());
  return use(schedule);
}

// Holds the number of threads steady, so that scheduling a stage twice gives the same answer.
class SteadyExecutor final : public Executor {
 public:
  explicit SteadyExecutor(Executor& executor)
      : executor_(executor), concurrency_(executor.Concurrency()) {}
  int Concurrency() const override { return concurrency_; }
  void Run(int count, FunctionRef<void(int)> task) override { executor_.Run(count, task); }

 private:
  Executor& executor_;
  int concurrency_;
};

Status RunStages(Context context, const Program& program, Binding& binding) {
  SteadyExecutor executor(context.threads());
  context.executor = &executor;
  Scratch temporaries;
  LANEWISE_RETURN_IF_ERROR(
      AttachTemporaries(context.kernel, program.temporaries, temporaries, binding));
  int64_t most = 0;
  for (const Stage& stage : program.stages) {
    LANEWISE_RETURN_IF_ERROR(WithSchedule(context, stage, [&](const Schedule& schedule) {
      most = std::max(most, schedule.scratch_bytes());
      return Status();
    }));
  }
  Scratch scratch;
  LANEWISE_RETURN_IF_ERROR(scratch.Reserve(most));
  for (const Stage& stage : program.stages) {
    LANEWISE_RETURN_IF_ERROR(WithSchedule(context, stage, [&](const Schedule& schedule) {
      RunStage(schedule, scratch.data());
      return Status();
    }));
  }
  return {};
}

}  // namespace

Status RunProgram(const Context& context, const Program& program, Binding& binding) {
  if (program.stages.size() != 1) return RunStages(context, program, binding);
  return WithSchedule(context, program.stages[0], [](const Schedule& schedule) {
    Scratch scratch;
    if (schedule.scratch_bytes() > 0) {
      LANEWISE_RETURN_IF_ERROR(scratch.Reserve(schedule.scratch_bytes()));
    }
    RunStage(schedule, scratch.data());
    return Status();
  });
}

}  // namespace lanewise
