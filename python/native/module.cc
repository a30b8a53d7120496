// The extension module, lanewise._core. lanewise/_core.pyi describes it.
#include <nanobind/stl/string_view.h>

#include "python/native/call_many.h"
#include "python/native/deepspeed.h"
#include "python/native/function.h"
#include "python/native/interpreter.h"
#include "python/native/kernels.h"
#include "python/native/numpy.h"
#include "python/native/packed.h"
#include "python/native/trials.h"
#include "runtime/executor.h"
#include "runtime/target.h"

namespace lanewise::python {
namespace {

void DefineTargets(nb::module_& module) {
  nb::class_<Target>(module, "Target")
      .def_ro("name", &Target::name)
      .def_ro("bit", &Target::bit)
      .def_ro("vector_bytes", &Target::vector_bytes);
  module.def("compiled_targets", [] {
    nb::list targets;
    for (const Target& target : CompiledTargets()) targets.append(target);
    return targets;
  });
  module.def("find_target", [](std::string_view name) {
    const Target* target = nullptr;
    RaiseIfError(FindTarget(name, target));
    return *target;
  });
  module.def("watch_target", WatchTarget);
  nb::class_<Capabilities>(module, "Capabilities")
      .def_ro("fma", &Capabilities::fma)
      .def_ro("bf16_dot", &Capabilities::bf16_dot)
      .def_ro("int8_dot", &Capabilities::int8_dot)
      .def_ro("amx", &Capabilities::amx)
      .def_ro("atomic_64", &Capabilities::atomic_64)
      .def_ro("l1_bytes", &Capabilities::l1_bytes)
      .def_ro("l2_bytes", &Capabilities::l2_bytes)
      .def_ro("l3_bytes", &Capabilities::l3_bytes)
      .def_ro("cpu", &Capabilities::cpu);
  module.def("capabilities", CpuCapabilities);
}

void DefineThreads(nb::module_& module) {
  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("threads", [] {
    RaiseIfError(CheckThreadsVariable());
    return Threads();
  });
  module.def("set_threads", [](int threads) { RaiseIfError(SetThreads(threads)); });
}

}  // namespace
}  // namespace lanewise::python

NB_MODULE(_core, module) {
  nanobind::set_leak_warnings(false);  // Some references are kept for good.
  lanewise::python::ImportNumPy();
  lanewise::python::DefineTargets(module);
  lanewise::python::DefineThreads(module);
  lanewise::python::DefineKernels(module);
  lanewise::python::DefineCallMany(module);
  lanewise::python::DefineDeepSpeed(module);
  lanewise::python::DefineFunction(module);
  lanewise::python::DefinePacked(module);
  lanewise::python::DefineTrials(module);
}
