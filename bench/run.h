// Times every kernel in the registry. See docs/testing.md.
#pragma once

#include <vector>

namespace lanewise::bench {

// Takes a whole command line, and returns an exit status.
int RunBenchmarks(std::vector<char*> arguments);

}  // namespace lanewise::bench
