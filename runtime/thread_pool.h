// The threads behind DefaultExecutor().
#pragma once

#include "runtime/function_ref.h"

namespace lanewise {

// Calls `task(i)` for each i in [0, count), on the calling thread and on those of the pool's first
// `helpers` threads that are free. While they all are, task i runs on the same thread every time.
void RunOnThreadPool(int helpers, int count, FunctionRef<void(int)> task);

// Whether this thread also asked a moment ago. Its calls then come so close together that workers,
// once woken, keep spinning between them.
bool IsThreadPoolInDemand();

}  // namespace lanewise
