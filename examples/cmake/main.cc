// Calls one kernel through its typed function, and another by name.
#include <array>
#include <iostream>
#include <vector>

#include "mixing.h"
#include "runtime/registry.h"

int main() {
  std::vector<float> a(1001);
  std::vector<float> b(a.size());
  std::vector<float> y(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    a[i] = static_cast<float>(i);
    b[i] = -7 * a[i];
  }

  float level = 0;
  const lanewise::View mixed(y);
  const std::array<lanewise::Argument, 2> arguments = {mixed.array(), lanewise::SingleArray(level)};
  lanewise::Status status = lanewise::crossfade(a, b, y, 0.25);
  if (status.ok()) status = lanewise::Call("peak", arguments);
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }

  for (const lanewise::Kernel* kernel : lanewise::Kernels()) {
    std::cout << kernel->library << '.' << kernel->signature << '\n';
  }
  bool right = level == 1000;
  for (size_t i = 0; i < y.size(); ++i) right = right && y[i] == -a[i];
  std::cout << "peak " << level << (right ? ": right\n" : ": WRONG\n");
  return right ? 0 : 1;
}
