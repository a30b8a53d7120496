// How many CPUs the process may keep busy.
#pragma once

#include <optional>
#include <string>

namespace lanewise {

// The tightest CPU quota of the process's cgroup and its ancestors, v1 or v2, rounded up to whole
// CPUs. `proc_self` is the directory that holds the files `cgroup` and `mountinfo`.
std::optional<int> CgroupCpuLimit(const std::string& proc_self);

// The CPUs in the process's affinity mask, or fewer if its cgroup's quota is lower. At least 1.
int UsableCpus();

// Lets the calling thread run wherever the process may, even if a pinned thread started it.
void AdoptProcessAffinity();

}  // namespace lanewise
