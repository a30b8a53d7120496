// What the operating system says about the CPU.
#pragma once

#include <cstdint>
#include <string>

namespace lanewise {

struct CpuInfo {
  // The sizes are those of a modest core where the system reports none.
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{256} << 10;
  int64_t last_level_bytes = int64_t{2} << 20;
  std::string model;
};

CpuInfo ReadCpuInfo();

}  // namespace lanewise
