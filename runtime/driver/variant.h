// The ways in which a kernel can be run. generators/variants.py lists those that each one has.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/gemm/types.h"
#include "runtime/kernel.h"
#include "runtime/status.h"

namespace lanewise {

enum class Walk : uint8_t {
  kAny,
  kContiguous,  // Lanes run along each row.
  kShortRows,   // Lanes run across the rows of a small tile, transposed in L1.
  kColumns,     // Lanes run across the rows of a wide tile, whose neighbours are adjacent.
};

struct Variant {
  Walk walk = Walk::kAny;
  bool locked = false;  // Shared totals take a lock instead of an atomic add.
  std::optional<gemm::Variant> product;
};

// An empty name leaves the choice to each stage's shape and the CPU.
Status FindVariant(const Kernel& kernel, std::string_view name, Variant& variant);

}  // namespace lanewise
