#include "runtime/cpu_info.h"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

namespace lanewise {
namespace {

// sysfs rather than sysconf, which knows no sizes on Arm, and on AMD adds up the L3 of all dies.
void ReadCacheSizes(CpuInfo& info) {
  for (int index = 0;; ++index) {
    const std::string cache = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int level = 0;
    int64_t kibibytes = 0;
    std::string type;
    if (!(std::ifstream(cache + "/level") >> level)) break;
    std::ifstream(cache + "/size") >> kibibytes;
    std::ifstream(cache + "/type") >> type;
    if (type == "Instruction" || kibibytes <= 0) continue;
    if (level == 1) info.l1_bytes = kibibytes << 10;
    if (level == 2) info.l2_bytes = kibibytes << 10;
    if (level >= 2) info.last_level_bytes = kibibytes << 10;
  }
  info.last_level_bytes = std::max(info.last_level_bytes, info.l2_bytes);
}

std::string ReadModel() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (colon != std::string::npos &&
        (line.starts_with("model name") || line.starts_with("uarch"))) {
      return line.substr(colon + 2);
    }
  }
  utsname system = {};  // Arm kernels give only part numbers.
  uname(&system);
  return system.machine;
}

}  // namespace

CpuInfo ReadCpuInfo() {
  CpuInfo info;
  ReadCacheSizes(info);
  info.model = ReadModel();
  return info;
}

}  // namespace lanewise
