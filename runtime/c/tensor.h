// Reads DLPack's description of a tensor.
#pragma once

#include <dlpack/dlpack.h>

#include <array>
#include <cstdint>

#include "runtime/array.h"
#include "runtime/status.h"

namespace lanewise {

// Makes `array` a view of `tensor`, with its byte strides in `strides`, and leaves the rest of the
// checking to the call. A failure's message continues "argument 'x' ".
Status ReadTensor(const DLTensor& tensor, bool writable, std::array<int64_t, kMaxRank>& strides,
                  Array& array);

}  // namespace lanewise
