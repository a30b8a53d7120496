#include "runtime/driver/variant.h"

#include <algorithm>
#include <functional>

#include "runtime/driver/messages.h"
#include "runtime/gemm/gemm.h"
#include "runtime/target.h"

namespace lanewise {

Status FindVariant(const Kernel& kernel, std::string_view name, Variant& variant) {
  static const bool lock_free = CpuCapabilities().atomic_64;
  variant.locked = !lock_free;
  if (name.empty()) return {};
  if (std::ranges::count(kernel.variants, name) == 0) {
    return Error(StatusCode::kNotFound, kernel.name, ": no variant '", name, "'; it has ",
                 Join(kernel.variants, std::identity()));
  }
  if (kernel.plan == "matmul") return gemm::FindVariant(name, variant.product);
  if (name == "atomic" && !lock_free) {
    return Error(StatusCode::kNotFound, kernel.name,
                 ": variant 'atomic' needs lock-free 64-bit atomics, which this CPU lacks");
  }
  if (name == "locked") variant.locked = true;
  if (name == "contiguous") variant.walk = Walk::kContiguous;
  if (name == "short_rows") variant.walk = Walk::kShortRows;
  if (name == "columns") variant.walk = Walk::kColumns;
  return {};
}

}  // namespace lanewise
