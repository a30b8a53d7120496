#include "python/native/openmp.h"

#include <dlfcn.h>

#include <algorithm>

namespace lanewise::python {
namespace {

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
      Find(library, "omp_get_num_threads", runtime.team_size)) {
    return runtime;
  }
  return std::nullopt;
}

int OpenMpExecutor::Concurrency() const { return std::min(team_, Threads()); }

void OpenMpExecutor::Run(int count, FunctionRef<void(int)> task) {
  auto share = [&] {
    const int threads = runtime_.team_size();  // The runtime may grant fewer than were asked for.
    for (int i = runtime_.thread_number(); i < count; i += threads) task(i);
  };
  runtime_.parallel([](void* data) { (*static_cast<decltype(share)*>(data))(); }, &share, team_, 0);
}

}  // namespace lanewise::python
