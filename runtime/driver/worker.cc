#include "runtime/driver/worker.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "hwy/cache_control.h"
#include "runtime/driver/direct_steps.h"
#include "runtime/driver/folds.h"
#include "runtime/driver/staging.h"
#include "runtime/executor.h"
#include "runtime/scratch.h"

namespace lanewise {
namespace {

constexpr int64_t kItemsPerWorker = 16;

// One thread's view of one tile at a time.
class Worker {
 public:
  Worker(const Schedule& schedule, std::byte* memory)
      : schedule_(schedule), stage_(schedule.stage), memory_(memory) {
    for (size_t i = 0; i < stage_.slots.size(); ++i) {
      const Buffer& buffer = schedule.buffers[i];
      operands_[i] = {buffer.offset == Buffer::kDirect ? nullptr : memory + buffer.offset,
                      buffer.stride, buffer.ahead, buffer.streams};
    }
    for (int i = 0; i < stage_.arrays; ++i) stagers_[i].Reset();
    schedule.layout.inner.Locate(0, place_.chunk);
  }

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Stores that bypass the cache are not ordered with the one that says that the work is done.
  ~Worker() {
    if (schedule_.streams) hwy::FlushStream();
  }

  void RunTiles(int64_t first, int64_t end) {
    const Side& outer = schedule_.layout.outer;
    std::span<const Step> steps = stage_.steps;
    if (FoldsIntoOutput()) steps = steps.first(steps.size() - 1);
    while (first < end) {
      outer.Locate(first, place_.rows);
      const int64_t count = std::min(end - first, outer.SeriesFrom(place_.rows));
      schedule_.is_direct ? RunDirectSeries(steps, count) : RunSeries(steps, count);
      first += count;
    }
  }

 private:
  const StepCode& CodeOf(const Step& step) const { return schedule_.context.code[step.function]; }
  DType TypeOf(const Fold& fold) const { return stage_.slots[fold.partial].dtype; }
  bool FoldsIntoOutput() const { return schedule_.skips_copy && stage_.reduces; }

  // Runs `count` tiles, as of Side::SeriesFrom.
  void RunSeries(std::span<const Step> steps, int64_t count) {
    while (true) {
      RunTile(steps);
      if (--count == 0) return;
      ++place_.rows.start[schedule_.layout.outer.split() - 1];
    }
  }

  void RunDirectSeries(std::span<const Step> steps, int64_t count) {
    const Side& outer = schedule_.layout.outer;
    const Tile tile = PassTile();
    for (int i = 0; i < stage_.arrays; ++i) PointAtArray(i);
    while (true) {
      if (FoldsIntoOutput()) {
        operands_[stage_.last_copy->from].data = operands_[stage_.last_copy->to].data;
      }
      RunDirectSteps(schedule_.context, stage_, steps, tile, schedule_.across);
      if (--count == 0) return;
      const Dimension& stepped = outer[outer.split() - 1];
      for (int i = 0; i < stage_.arrays; ++i) operands_[i].data += stepped.strides[i];
    }
  }

  void RunTile(std::span<const Step> steps) {
    if (FoldsIntoOutput()) {
      const auto [from, to] = *stage_.last_copy;
      operands_[from].data = schedule_.layout.At(to, OffsetOf(schedule_, to, place_));
    }
    for (const Step& step : steps) {
      if (step.is_pass) {
        RunPass(step);
      } else {
        Open(step);
        CodeOf(step).along({1, place_.rows.count, operands_.data(), schedule_.context.uniforms});
        Close(step);
      }
    }
  }

  void RunPass(const Step& step) {
    const int64_t chunks = schedule_.layout.inner.blocks();
    if (chunks == 1) {
      RunAndFinish(step, 0);
    } else {
      schedule_.shares_rows ? ShareChunks(step) : Reduce(step, 0, chunks, 0);
      PointAtResults(step);
    }
    for (const Fold& fold : step.folds) {
      if (fold.reducer != Reducer::kExactSum) continue;
      RoundExactSums(TypeOf(fold), place_.rows.count,
                     {Level(fold.partial, 0), operands_[fold.result].data});
    }
  }

  // Leaves the folds of `count` chunks at `level`, using the levels above it. The tree splits at
  // powers of two, so any aligned group of 2^k chunks is a subtree.
  void Reduce(const Step& step, int64_t first, int64_t count, int level) {
    if (count == 1 || step.folds.empty()) {
      for (int64_t chunk = first; chunk < first + count; ++chunk) RunChunk(step, chunk, level);
      return;
    }
    const auto half = static_cast<int64_t>(std::bit_floor<uint64_t>(count - 1));
    Reduce(step, first, half, level);
    Reduce(step, first + half, count - half, level + 1);
    Merge(step, level, level + 1);
  }

  // The same tree as Reduce's, with its subtrees spread over the workers.
  void ShareChunks(const Step& step) {
    for (const SlotId slot : step.reads) {
      if (stage_.slots[slot].extent == Extent::kRows) Fetch(slot);
    }
    const int64_t chunks = schedule_.layout.inner.blocks();
    const int64_t size = schedule_.group_chunks;
    const int64_t groups = CeilDiv(chunks, size);
    ParallelFor(schedule_.context.threads(), schedule_.workers, groups, [&](int id, int64_t group) {
      Worker helper(schedule_, memory_ + (id + 1) * schedule_.worker_bytes);
      helper.Join(*this);
      helper.Reduce(step, group * size, std::min(size, chunks - group * size), 0);
      for (const Fold& fold : step.folds) {
        for (const SlotId slot : {fold.partial, fold.result}) {
          std::memcpy(Level(slot, group), helper.Level(slot, 0), schedule_.buffers[slot].bytes);
        }
      }
    });
    for (int64_t span = 1; span < groups; span *= 2) {
      for (int64_t i = 0; i + span < groups; i += 2 * span) Merge(step, i, i + span);
    }
  }

  // Works on `leader`'s tile from now on, with its row values and kept elements.
  void Join(const Worker& leader) {
    place_.rows = leader.place_.rows;
    leader_ = &leader;
    for (int i = 0; i < std::ssize(stage_.slots); ++i) {
      if (stage_.slots[i].extent != Extent::kRows) continue;
      operands_[i] = leader.operands_[i];
      if (i < stage_.arrays) stagers_[i] = leader.stagers_[i];
    }
  }

  void RunChunk(const Step& step, int64_t chunk, int level) {
    schedule_.layout.inner.Locate(chunk, place_.chunk);
    if (step.keeps || step.uses_kept) RestoreKept(step, chunk);
    PointAtLevel(step, level);
    RunAndFinish(step, level);
  }

  void RunAndFinish(const Step& step, int level) {
    if (schedule_.skips_copy && !stage_.reduces) return GatherToOutput(step);
    Run(step);
    for (const Fold& fold : step.folds) {
      if (fold.partial == fold.result) continue;
      const Chunk chunk = {PassTile(), schedule_.across, schedule_.layout.inner.Rank(place_.chunk),
                           level > 0 ? Level(fold.partial, 0) : nullptr};
      FinishChunk(schedule_.context.target, stage_, fold, chunk);
    }
  }

  void GatherToOutput(const Step& step) {
    const auto [from, to] = *stage_.last_copy;
    if (IsDirect(to)) Fetch(to);
    GatherTile(schedule_, from, place_, operands_[to]);
    Close(step);
  }

  Tile PassTile() const {
    Tile tile = {place_.rows.count, place_.chunk.count, operands_.data(),
                 schedule_.context.uniforms, schedule_.in_place};
    if (schedule_.across) {
      std::swap(tile.lines, tile.width);
      tile.repeated = schedule_.repeated;
      tile.sweep = schedule_.sweep;
    } else if (schedule_.runs_are_lines) {
      tile.lines = place_.chunk.extent;
      tile.width = schedule_.layout.inner.last().size;
      tile.is_one_row = true;
    }
    return tile;
  }

  void Run(const Step& step) {
    Open(step);
    Tile tile = PassTile();
    if (schedule_.beyond_l3) tile.leads = LeadsOf(step, tile.width);
    (schedule_.across ? CodeOf(step).across : CodeOf(step).along)(tile);
    Close(step);
    if (schedule_.runs_are_lines) JoinRuns(step);
  }

  std::span<const Lead> LeadsOf(const Step& step, int64_t width) {
    size_t count = 0;
    const auto add = [&](SlotId slot) {
      const Buffer& buffer = schedule_.buffers[slot];
      if (buffer.lead == 0) return;
      const int64_t line_bytes = width * SizeOf(stage_.slots[slot].dtype);
      leads_[count++] = {operands_[slot].data, buffer.stride, line_bytes, buffer.lead};
    };
    // Later passes find their inputs in the cache.
    if (&step == &*std::ranges::find(stage_.steps, true, &Step::is_pass))
      std::ranges::for_each(step.reads, add);
    for (const SlotId slot : step.writes) {
      if (std::ranges::count(step.reads, slot) == 0) add(slot);
    }
    return std::span(leads_).first(count);
  }

  // Leaves each fold of the whole chunk where that of its first run is.
  void JoinRuns(const Step& step) const {
    for (const Fold& fold : step.folds) {
      std::byte* first = operands_[fold.partial].data;
      for (int64_t count = place_.chunk.extent; count > 1; count -= count / 2) {
        std::byte* later = first + (count - count / 2) * SizeOf(TypeOf(fold));
        MergeChunks(fold, TypeOf(fold), count / 2, {first, first}, {later, later});
      }
    }
  }

  // Makes the kept slots hold this chunk: by finding it, or by running the earlier passes again.
  void RestoreKept(const Step& step, int64_t chunk) {
    if (schedule_.keeps_whole_rows) {
      for (size_t i = stage_.arrays; i < stage_.slots.size(); ++i) {
        if (stage_.slots[i].home != Home::kKept) continue;
        const Buffer& buffer = schedule_.buffers[i];
        operands_[i].data = leader_->memory_ + buffer.offset + chunk * buffer.bytes;
      }
      return;
    }
    for (const Step* earlier = stage_.steps.data(); step.uses_kept && earlier != &step; ++earlier) {
      if (!earlier->keeps) continue;
      // Its folds are finished and in use, so their new values go to a spare level.
      PointAtLevel(*earlier, 1);
      Run(*earlier);
      PointAtResults(*earlier);
    }
  }

  std::byte* Level(SlotId slot, int64_t level) const {
    return memory_ + schedule_.buffers[slot].offset + level * schedule_.buffers[slot].stride;
  }

  FoldState StateAt(const Fold& fold, int64_t level) const {
    return {Level(fold.partial, level), Level(fold.result, level)};
  }

  void PointAtLevel(const Step& step, int level) {
    for (const Fold& fold : step.folds) {
      operands_[fold.partial].data = Level(fold.partial, level);
      operands_[fold.result].data = Level(fold.result, level);
    }
  }

  void PointAtResults(const Step& step) {
    for (const Fold& fold : step.folds)
      operands_[fold.result].data = leader_->Level(fold.result, 0);
  }

  void Merge(const Step& step, int64_t earlier, int64_t later) const {
    for (const Fold& fold : step.folds) {
      MergeChunks(fold, TypeOf(fold), place_.rows.count, StateAt(fold, earlier),
                  StateAt(fold, later));
    }
  }

  bool IsDirect(SlotId slot) const { return schedule_.buffers[slot].offset == Buffer::kDirect; }

  void Open(const Step& step) {
    for (const SlotId slot : step.reads) Fetch(slot);
    for (const SlotId slot : step.writes) {
      if (IsDirect(slot)) Fetch(slot);
    }
  }

  [[gnu::always_inline]] void PointAtArray(int slot) {
    operands_[slot].data = schedule_.layout.At(slot, OffsetOf(schedule_, slot, place_));
  }

  void Fetch(SlotId slot) {
    if (IsDirect(slot)) return PointAtArray(slot);
    stagers_[slot].In(schedule_, slot, place_, operands_[slot].data);
  }

  void Close(const Step& step) {
    for (const SlotId slot : step.writes) {
      if (!IsDirect(slot)) stagers_[slot].Out(schedule_, slot, place_, operands_[slot].data);
    }
  }

  const Schedule& schedule_;
  const Stage& stage_;
  std::byte* memory_;
  const Worker* leader_ = this;
  Place place_;
  std::array<Lead, kMaxArraySlots> leads_;
  std::array<Stager, kMaxArraySlots> stagers_;
  std::array<Operand, kMaxSlots> operands_;
};

}  // namespace

void RunStage(const Schedule& schedule, std::byte* scratch) {
  const int64_t tiles = schedule.layout.outer.blocks();
  const bool is_alone = schedule.workers == 1 || schedule.shares_rows;
  const int64_t each = is_alone ? tiles : CeilDiv(tiles, kItemsPerWorker * schedule.workers);
  const auto run = [&schedule, scratch, tiles, each](int id, int64_t item) {
    Worker worker(schedule, scratch + id * schedule.worker_bytes);
    worker.RunTiles(item * each, std::min(tiles, (item + 1) * each));
  };
  if (is_alone) return run(0, 0);
  ParallelFor(schedule.context.threads(), schedule.workers, CeilDiv(tiles, each), run);
}

Status RunStage(const Schedule& schedule) {
  Scratch scratch;
  if (schedule.scratch_bytes() > 0) {
    LANEWISE_RETURN_IF_ERROR(scratch.Reserve(schedule.scratch_bytes()));
  }
  RunStage(schedule, scratch.data());
  return {};
}

}  // namespace lanewise
