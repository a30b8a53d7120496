#include "runtime/driver/worker.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "hwy/cache_control.h"
#include "runtime/driver/folds.h"
#include "runtime/driver/staging.h"
#include "runtime/executor.h"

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
    for (int i = 0; i < stage_.arrays; ++i) staged_[i] = {};
  }

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Stores that bypass the cache are not ordered with the one that says that the work is done.
  ~Worker() {
    if (schedule_.streams) hwy::FlushStream();
  }

  void RunTile(int64_t tile) {
    schedule_.layout.outer.Locate(tile, place_.rows);
    for (const Step& step : stage_.steps) {
      if (step.is_pass) {
        RunPass(step);
      } else {
        Open(step);
        CodeOf(step).along({1, place_.rows.count, operands_.data(), schedule_.context.uniforms});
        Close(step);
      }
    }
  }

 private:
  // What a staging buffer holds, so that it is not filled with the same thing twice.
  struct Content {
    int64_t rows;
    int64_t length;
    int64_t offset;
    int64_t positions_offset;

    bool operator==(const Content&) const = default;
  };

  const StepCode& CodeOf(const Step& step) const { return schedule_.context.code[step.function]; }
  DType TypeOf(const Fold& fold) const { return stage_.slots[fold.partial].dtype; }

  void RunPass(const Step& step) {
    if (schedule_.shares_rows) {
      ShareChunks(step);
    } else {
      Reduce(step, 0, schedule_.layout.inner.blocks(), 0);
    }
    PointAtResults(step);
    for (const Fold& fold : step.folds) {
      FinishRows(fold, TypeOf(fold), place_.rows.count, StateAt(fold, 0));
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
      if (stage_.slots[slot].extent == Extent::kRows) Fetch(slot, true);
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
      if (i < stage_.arrays) staged_[i] = leader.staged_[i];
    }
  }

  void RunChunk(const Step& step, int64_t chunk, int level) {
    const Side& inner = schedule_.layout.inner;
    inner.Locate(chunk, place_.chunk);
    const bool across = schedule_.across;
    const Tile tile = {across ? place_.chunk.count : place_.rows.count,
                       across ? place_.rows.count : place_.chunk.count, operands_.data(),
                       schedule_.context.uniforms};
    if (inner.blocks() > 1 && (step.keeps || step.uses_kept)) RestoreKept(step, tile, chunk);
    PointAtLevel(step, level);
    Run(step, tile);
    for (const Fold& fold : step.folds) {
      if (fold.partial == fold.result) continue;
      FinishChunk(schedule_.context.target, fold, TypeOf(fold), tile, across,
                  inner.Rank(place_.chunk));
    }
  }

  void Run(const Step& step, const Tile& tile) {
    Open(step);
    (schedule_.across ? CodeOf(step).across : CodeOf(step).along)(tile);
    Close(step);
  }

  // Makes the kept slots hold this chunk: by finding it, or by running the earlier passes again.
  void RestoreKept(const Step& step, const Tile& tile, int64_t chunk) {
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
      Run(*earlier, tile);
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

  void Open(const Step& step) {
    for (const SlotId slot : step.reads) Fetch(slot, true);
    for (const SlotId slot : step.writes) Fetch(slot, false);
  }

  void Fetch(SlotId slot, bool needs_values) {
    const int64_t offset = OffsetOf(schedule_, slot, place_);
    const Buffer& buffer = schedule_.buffers[slot];
    if (buffer.offset == Buffer::kDirect) {
      operands_[slot].data = schedule_.layout.At(slot, offset);
      return;
    }
    const Slot& array = stage_.slots[slot];
    const Content content = {
        place_.rows.count, array.extent == Extent::kRows ? 1 : place_.chunk.count, offset,
        array.home == Home::kLookup ? OffsetOf(schedule_, array.positions, place_) : 0};
    if (!needs_values || content.length == 0 || staged_[slot] == content) return;
    staged_[slot] = content;
    operands_[slot].data = memory_ + buffer.offset;
    StageIn(schedule_, slot, place_, operands_[slot].data);
  }

  void Close(const Step& step) const {
    for (const SlotId slot : step.writes) {
      if (schedule_.buffers[slot].offset == Buffer::kDirect) continue;
      if (step.is_pass && place_.chunk.count == 0) continue;
      StageOut(schedule_, slot, place_, operands_[slot].data);
    }
  }

  const Schedule& schedule_;
  const Stage& stage_;
  std::byte* memory_;
  const Worker* leader_ = this;
  Place place_;
  std::array<Content, kMaxArraySlots> staged_;
  std::array<Operand, kMaxSlots> operands_;
};

}  // namespace

void RunStage(const Schedule& schedule, std::byte* scratch) {
  const int64_t tiles = schedule.layout.outer.blocks();
  const auto run = [&](int id, int64_t first, int64_t end) {
    Worker worker(schedule, scratch + id * schedule.worker_bytes);
    for (int64_t tile = first; tile < end; ++tile) worker.RunTile(tile);
  };
  if (schedule.workers == 1 || schedule.shares_rows) return run(0, 0, tiles);
  const int64_t each = CeilDiv(tiles, kItemsPerWorker * schedule.workers);
  ParallelFor(
      schedule.context.threads(), schedule.workers, CeilDiv(tiles, each),
      [&](int id, int64_t item) { run(id, item * each, std::min(tiles, (item + 1) * each)); });
}

}  // namespace lanewise
