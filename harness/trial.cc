#include "harness/trial.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <sstream>
#include <thread>
#include <utility>

#include "runtime/executor.h"

namespace lanewise::harness {
namespace {

// Gives each task a thread if there are two, and otherwise runs the tasks backwards in one.
class AwkwardExecutor : public Executor {
 public:
  explicit AwkwardExecutor(int concurrency) : concurrency_(concurrency) {}

  int Concurrency() const override { return concurrency_; }
  bool IsAwake() override { return true; }  // So that smaller problems use threads.

  void Run(int count, FunctionRef<void(int)> task) override {
    if (count > 1) shared_ = true;
    if (count == 2) {
      std::thread other(task, 0);
      task(1);
      other.join();
    } else {
      for (int i = count - 1; i >= 0; --i) task(i);
    }
  }

  bool shared() const { return shared_; }

 private:
  int concurrency_;
  std::atomic<bool> shared_ = false;
};

// What to say if the call in progress faults. A signal handler could not put it together.
std::atomic<const std::string*> crash_report = nullptr;

void PrintCrashReport(int signal) {
  std::signal(signal, SIG_DFL);
  if (const std::string* report = crash_report) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, report->data(), report->size());
  }
  std::raise(signal);
}

}  // namespace

std::string Trial::Describe(const Problem& problem) const {
  std::ostringstream text;
  text << problem.subject.Name() << '(' << problem.Describe() << ") on " << target;
  if (!variant.empty()) text << ", variant " << variant;
  if (threads > 1) text << ", " << threads << " threads";
  for (size_t number = 0; number < problem.inputs.size(); ++number) {
    const Parameter& parameter = problem.parameter(number);
    if (parameter.is_array() && number < layouts.size() && layouts[number] != Layout::kContiguous) {
      text << ", " << parameter.name << ' ' << kLayoutNames[static_cast<size_t>(layouts[number])];
    }
    if (const int dimension = problem.constant_dimensions[number]; share && dimension >= 0) {
      text << ", " << parameter.name << " broadcast along dimension " << dimension;
    }
  }
  if (share && problem.alias) {
    text << ", " << problem.parameter(problem.alias->output).name << " in place of "
         << problem.parameter(problem.alias->input).name;
  }
  return text.str();
}

TrialRunner::TrialRunner(uint64_t seed, Caller caller)
    : random_(seed), caller_(std::move(caller)) {}

Status TrialRunner::Run(const Problem& problem, const Trial& trial, Outputs& outputs) {
  std::vector<Layout> layouts = trial.layouts;
  layouts.resize(problem.inputs.size(), Layout::kContiguous);
  LANEWISE_RETURN_IF_ERROR(placement_.Place(problem, layouts, trial.side, trial.share, random_));
  placement_.Snapshot();

  AwkwardExecutor executor(trial.threads);
  const Options options = {trial.target, trial.variant, &executor};
  const Kernel& kernel = *problem.subject.kernel;
  const std::string report = trial.Describe(problem) + ": touched memory outside its arrays\n";
  crash_report = &report;
  const Status result = caller_ ? caller_(kernel, placement_.arguments(), options)
                                : Call(kernel, placement_.arguments(), options);
  crash_report = nullptr;
  was_threaded_ = executor.shared();

  outputs.assign(problem.inputs.size(), {});
  if (problem.IsRefused()) {
    if (result.code() != StatusCode::kInvalidValue) {
      return Error(StatusCode::kInvalidValue, "an extreme of no elements was not refused");
    }
  } else {
    LANEWISE_RETURN_IF_ERROR(result);
    for (size_t number = 0; number < outputs.size(); ++number) {
      if (problem.parameter(number).is_written()) outputs[number] = placement_.Take(number);
    }
  }
  return placement_.CheckUnchanged(problem);
}

void ReportCrashes() {
  std::signal(SIGSEGV, PrintCrashReport);
  std::signal(SIGBUS, PrintCrashReport);
}

}  // namespace lanewise::harness
