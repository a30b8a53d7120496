// Runs tasks on the threads of an OpenMP runtime that the process has already loaded.
//
// After a parallel region, such as any of PyTorch's, those threads spin for milliseconds. A second
// pool would have to share the cores with them.
#pragma once

#include <optional>

#include "runtime/executor.h"

namespace lanewise::python {

// Entry points that GNU's, LLVM's and Intel's runtimes all have.
struct OpenMp {
  // Finds the runtime that the loaded shared object at `path` uses, if it uses one.
  static std::optional<OpenMp> Of(const char* path);

  void (*parallel)(void (*region)(void*), void* data, unsigned threads, unsigned flags);
  int (*thread_number)();
  int (*team_size)();
  int (*most_threads)();
};

class OpenMpExecutor final : public Executor {
 public:
  // `team` is the size of the host's own regions: GNU's runtime ends threads that one leaves out.
  OpenMpExecutor(const OpenMp& runtime, int team) : runtime_(runtime), team_(team) {}

  int Concurrency() const override;
  void Run(int count, FunctionRef<void(int)> task) override;
  bool IsAwake() override { return true; }

 private:
  OpenMp runtime_;
  int team_;
};

}  // namespace lanewise::python
