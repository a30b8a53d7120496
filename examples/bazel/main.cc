// Two kernel libraries in one program, each with a kernel called `convert`.
#include <array>
#include <iostream>

#include "heat.h"
#include "length.h"
#include "runtime/registry.h"

int main() {
  using Values = std::array<float, 3>;
  const Values x = {-40, 32, 212};
  const Values celsius = {-40, 0, 100};
  const Values inches = {-480, 384, 2544};
  Values y = {};

  bool right = true;
  const auto check = [&](const lanewise::Status& status, const Values& expected) {
    std::cout << y[0] << ' ' << y[1] << ' ' << y[2] << ' ' << status.message() << '\n';
    right = right && status.ok() && y == expected;
  };
  check(lanewise::heat_library::convert(x, y), celsius);
  check(lanewise::length_library::convert(x, y), inches);

  const lanewise::View input(x);
  const lanewise::View output(y);
  const std::array<lanewise::Argument, 2> arguments = {input.array(), output.array()};
  check(lanewise::Call("heat.convert", arguments), celsius);
  check(lanewise::Call("length.convert", arguments), inches);

  // The bare name is refused, with a message that lists both.
  const lanewise::Status ambiguous = lanewise::Call("convert", arguments);
  right = right && !ambiguous.ok();
  std::cout << ambiguous.message() << (right ? "\nright\n" : "\nWRONG\n");
  return right ? 0 : 1;
}
