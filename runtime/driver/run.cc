#include "runtime/driver/run.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <optional>

#include "runtime/driver/matmul.h"
#include "runtime/driver/one_tile.h"
#include "runtime/driver/schedule.h"
#include "runtime/driver/steady_executor.h"
#include "runtime/driver/worker.h"
#include "runtime/packed.h"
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
    total += bytes;
    if (bytes < 0 || total > kMaxCount) {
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

bool HasWork(const Binding& binding, const Stage& stage) {
  return !binding.IsEmpty(stage.outer) && (stage.reduces || !binding.IsEmpty(stage.inner));
}

Status CheckNotEmpty(const Context& context, const Stage& stage) {
  if (!stage.needs_elements) return {};
  for (const Axis axis : stage.inner) {
    if (context.binding.axis_sizes()[axis] > 0) continue;
    return Error(StatusCode::kInvalidValue, context.kernel.name, ": axis '",
                 context.kernel.axes[axis],
                 "' is empty, and a max, min, argmax or argmin of nothing has no value");
  }
  return {};
}

bool RunAsOneTile(const Context& context, const Stage& stage) {
  OneTile tile(context, stage);
  if (!tile.Place()) return false;
  tile.Run();
  return true;
}

// Takes the result of a stage that sums a packed matrix from that matrix, which keeps it.
bool CopyLineSums(const Binding& binding, const Stage& stage) {
  if (!stage.sums_lines) return false;
  const std::span<const Slot> arrays = stage.slots.first(stage.arrays);
  const size_t id = std::ranges::find(arrays, true, &Slot::read)->id;
  const PackedArray* packed = binding.array(id).packed;
  if (packed == nullptr) return false;
  const int64_t* sums = packed->LineSums(binding.axes(id)[0] == stage.inner[0] ? 0 : 1);
  if (sums == nullptr) return false;
  const Array& result = binding.array(std::ranges::find(arrays, true, &Slot::written)->id);
  std::copy_n(sums, result.shape[0], static_cast<int64_t*>(result.data));
  return true;
}

Status RunStages(Context context, const Program& program, Binding& binding) {
  SteadyExecutor executor(context.executor);
  context.executor = &executor;
  Scratch temporaries;
  LANEWISE_RETURN_IF_ERROR(
      AttachTemporaries(context.kernel, program.temporaries, temporaries, binding));

  std::optional<Matmul> matmul;
  int64_t most = 0;
  for (const Stage& stage : program.stages) {
    LANEWISE_RETURN_IF_ERROR(CheckNotEmpty(context, stage));
    if (!HasWork(binding, stage) || OneTile(context, stage).Place()) continue;
    if (stage.product != nullptr) {
      LANEWISE_RETURN_IF_ERROR(matmul.emplace(context, stage).Prepare());
      continue;
    }
    Schedule schedule(context, stage);
    LANEWISE_RETURN_IF_ERROR(schedule.Decide());
    most = std::max(most, schedule.scratch_bytes());
  }
  Scratch scratch;
  LANEWISE_RETURN_IF_ERROR(scratch.Reserve(most));

  for (const Stage& stage : program.stages) {
    if (!HasWork(binding, stage) || CopyLineSums(binding, stage) || RunAsOneTile(context, stage))
      continue;
    if (stage.product != nullptr) {
      matmul->Run();
      continue;
    }
    Schedule schedule(context, stage);
    LANEWISE_RETURN_IF_ERROR(schedule.Decide());
    RunStage(schedule, scratch.data());
  }
  return {};
}

// The usual case, which is worth scheduling only once.
Status RunOnlyStage(const Context& context, const Stage& stage) {
  LANEWISE_RETURN_IF_ERROR(CheckNotEmpty(context, stage));
  if (!HasWork(context.binding, stage) || RunAsOneTile(context, stage)) return {};
  if (stage.product != nullptr) {
    Matmul matmul(context, stage);
    LANEWISE_RETURN_IF_ERROR(matmul.Prepare());
    matmul.Run();
    return {};
  }
  Schedule schedule(context, stage);
  LANEWISE_RETURN_IF_ERROR(schedule.Decide());
  return RunStage(schedule);
}

}  // namespace

Status RunProgram(const Context& context, const Program& program, Binding& binding) {
  return program.stages.size() == 1 ? RunOnlyStage(context, program.stages[0])
                                    : RunStages(context, program, binding);
}

}  // namespace lanewise
