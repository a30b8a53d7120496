#include "runtime/registry.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <tuple>

#include "runtime/driver/memo.h"
#include "runtime/driver/messages.h"

namespace lanewise {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<const Kernel*> kernels;
};

// Never destroyed, so that libraries may come and go in any order. Its lock is held across `fork`.
Registry& TheRegistry() {
  static Registry& registry = *new Registry;
  [[maybe_unused]] static const int fork_handlers =
      pthread_atfork([] { registry.mutex.lock(); }, [] { registry.mutex.unlock(); },
                     [] { registry.mutex.unlock(); });
  return registry;
}

auto SortKey(const Kernel* kernel) { return std::tie(kernel->library, kernel->name); }

std::string FullName(const Kernel* kernel) {
  return std::string(kernel->library).append(".").append(kernel->name);
}

}  // namespace

Registration::Registration(const Kernel& kernel) : kernel_(kernel) {
  auto& [mutex, kernels] = TheRegistry();
  const std::scoped_lock guard(mutex);
  kernels.insert(std::ranges::upper_bound(kernels, SortKey(&kernel), {}, SortKey), &kernel);
}

Registration::~Registration() {
  ForgetCalls();
  auto& [mutex, kernels] = TheRegistry();
  const std::scoped_lock guard(mutex);
  std::erase(kernels, &kernel_);
}

std::vector<const Kernel*> Kernels() {
  auto& [mutex, kernels] = TheRegistry();
  const std::scoped_lock guard(mutex);
  return kernels;
}

Status FindKernel(std::string_view name, const Kernel*& kernel) {
  const size_t dot = name.find('.');
  const auto matches = [&](const Kernel* candidate) {
    if (dot == std::string_view::npos) return candidate->name == name;
    return candidate->library == name.substr(0, dot) && candidate->name == name.substr(dot + 1);
  };
  auto& [mutex, kernels] = TheRegistry();
  const std::scoped_lock guard(mutex);
  const auto found = std::ranges::find_if(kernels, matches);
  if (found == kernels.end()) {
    return Error(StatusCode::kNotFound, "no kernel '", name, "'; this program has ",
                 kernels.empty() ? "none" : Join(kernels, [](const Kernel* k) { return k->name; }));
  }
  if (const auto other = std::find_if(found + 1, kernels.end(), matches); other != kernels.end()) {
    return Error(StatusCode::kNotFound, "'", name, "' could be ", FullName(*found), " or ",
                 FullName(*other));
  }
  kernel = *found;
  return {};
}

Status Call(std::string_view name, std::span<const Argument> arguments, const Options& options) {
  const Kernel* kernel = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindKernel(name, kernel));
  return Call(*kernel, arguments, options);
}

}  // namespace lanewise
