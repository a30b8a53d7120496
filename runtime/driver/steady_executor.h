#pragma once

#include <optional>
#include <utility>

#include "runtime/executor.h"

namespace lanewise {

// Keeps an executor's answers, so that a stage that is scheduled twice is scheduled alike.
class SteadyExecutor final : public Executor {
 public:
  // Null means the default one, which only large calls should touch.
  explicit SteadyExecutor(Executor* executor) : executor_(executor) {}

  int Concurrency() const override {
    if (!concurrency_) concurrency_ = executor().Concurrency();
    return *concurrency_;
  }
  bool IsAwake() override {
    if (!is_awake_) is_awake_ = executor().IsAwake();
    return *is_awake_;
  }
  void Run(int count, FunctionRef<void(int)> task) override { executor().Run(count, task); }

  // Puts the same questions to another executor, and keeps its answers. False if they differ.
  bool Renew(Executor* executor) {
    executor_ = executor;
    if (!concurrency_) return true;
    const std::optional<int> concurrency = std::exchange(concurrency_, std::nullopt);
    const std::optional<bool> is_awake = std::exchange(is_awake_, std::nullopt);
    return concurrency == Concurrency() && (!is_awake || is_awake == IsAwake());
  }

 private:
  Executor& executor() const { return executor_ != nullptr ? *executor_ : DefaultExecutor(); }

  Executor* executor_;
  mutable std::optional<int> concurrency_;
  std::optional<bool> is_awake_;
};

}  // namespace lanewise
