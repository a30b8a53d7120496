#include "runtime/cpu_limit.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>

namespace lanewise {
namespace {

constexpr int kUnlimited = INT_MAX;

enum class Version : uint8_t { kV1, kV2 };

// The main thread's mask, which is the one that `taskset` and sched_setaffinity(pid) set.
struct ProcessAffinity {
  cpu_set_t mask[8] = {};  // Linux supports 8192 CPUs.
  bool known = sched_getaffinity(getpid(), sizeof(mask), mask) == 0;
};

bool ListsCpu(const std::string& comma_separated) {
  return ("," + comma_separated + ",").find(",cpu,") != std::string::npos;
}

// The process's cgroup in the hierarchy that controls CPU time. Lines are "ID:CONTROLLERS:PATH".
std::string OwnCgroup(const std::string& proc_self, Version version) {
  std::ifstream file(proc_self + "/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (version == Version::kV2 ? controllers.empty() : ListsCpu(controllers)) return path;
  }
  return "";
}

int QuotaOf(const std::string& directory, Version version) {
  int64_t quota = 0;  // No quota is written "max" in v2, which reads as 0, and -1 in v1.
  int64_t period = 0;
  if (version == Version::kV2) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return kUnlimited;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, kUnlimited));
}

// The tightest quota from `cgroup` up to `root`, the cgroup that is mounted at `mount_point`.
int TightestQuota(const std::string& mount_point, std::string root, const std::string& cgroup,
                  Version version) {
  if (root == "/") root.clear();
  // A container may be told a path outside its mount. It then sees its own quota at the top.
  const bool inside = (cgroup + "/").starts_with(root + "/") && !cgroup.starts_with("/..");
  int limit = QuotaOf(mount_point, version);
  for (std::string path = inside ? cgroup.substr(root.size()) : ""; path.size() > 1;
       path.resize(path.rfind('/'))) {
    limit = std::min(limit, QuotaOf(mount_point + path, version));
  }
  return limit;
}

}  // namespace

std::optional<int> CgroupCpuLimit(const std::string& proc_self) {
  int limit = kUnlimited;
  std::ifstream mounts(proc_self + "/mountinfo");
  // Lines are "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS".
  for (std::string line; std::getline(mounts, line);) {
    const size_t separator = line.find(" - cgroup");
    if (separator == std::string::npos) continue;
    std::string skip, root, mount_point, type, options;
    std::istringstream(line) >> skip >> skip >> skip >> root >> mount_point;
    std::istringstream(line.substr(separator)) >> skip >> type >> skip >> options;
    const Version version = type == "cgroup2" ? Version::kV2 : Version::kV1;
    if (version == Version::kV1 && !ListsCpu(options)) continue;
    const std::string cgroup = OwnCgroup(proc_self, version);
    limit = std::min(limit, TightestQuota(mount_point, root, cgroup, version));
  }
  return limit == kUnlimited ? std::nullopt : std::optional(limit);
}

int UsableCpus() {
  const ProcessAffinity affinity;
  const int cpus = affinity.known ? CPU_COUNT_S(sizeof(affinity.mask), affinity.mask) : 1;
  return std::min(cpus, CgroupCpuLimit("/proc/self").value_or(cpus));
}

void AdoptProcessAffinity() {
  const ProcessAffinity affinity;
  if (affinity.known) sched_setaffinity(0, sizeof(affinity.mask), affinity.mask);
}

}  // namespace lanewise
