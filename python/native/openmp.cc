#include "python/native/openmp.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>

namespace lanewise::python {
namespace {

// GNU's runtime hangs in the child of a process that has used it.
bool is_forked = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });

template <class Function>
bool Find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace

std::optional<OpenMp> OpenMp::Of(const char* path) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);  // Never closed.
  OpenMp runtime = {};
  if (library != nullptr && Find(library, "GOMP_parallel", runtime.parallel) &&
      Find(library, "omp_get_thread_num", runtime.thread_number) &&
      Find(library, "omp_get_num_threads", runtime.team_size) &&
      Find(library, "omp_get_max_threads", runtime.most_threads)) {
    return runtime;
  }
  return std::nullopt;
}

int OpenMpExecutor::Concurrency() const { return std::min(team_, Threads()); }

void OpenMpExecutor::Run(int count, FunctionRef<void(int)> task) {
  if (is_forked) return DefaultExecutor().Run(count, task);
  auto share = [&] {
    const int threads = runtime_.team_size();  // The runtime may grant fewer than were asked for.
    for (int i = runtime_.thread_number(); i < count; i += threads) task(i);
  };
  runtime_.parallel([](void* data) { (*static_cast<decltype(share)*>(data))(); }, &share, team_, 0);
}

}  // namespace lanewise::python
