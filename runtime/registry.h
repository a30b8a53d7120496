// Every kernel that is linked into the program.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/array.h"
#include "runtime/call.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "runtime/status.h"

namespace lanewise {

// Sorted by library, then name.
std::vector<const Kernel*> Kernels();

// `name` is "softmax", or "library.softmax" where two libraries have a kernel of that name.
Status FindKernel(std::string_view name, const Kernel*& kernel);

Status Call(std::string_view name, std::span<const Argument> arguments,
            const Options& options = {});

// Keeps a kernel in the registry for as long as it lives. Generated code has one for each kernel.
class Registration {
 public:
  explicit Registration(const Kernel& kernel);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

 private:
  const Kernel& kernel_;
};

}  // namespace lanewise
