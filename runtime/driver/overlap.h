// Decides whether strided arrays share memory.
#pragma once

#include "runtime/array.h"
#include "runtime/driver/binding.h"
#include "runtime/kernel.h"
#include "runtime/status.h"

namespace lanewise {

// kUnknown needs strides so intricate that deciding would cost more than visiting every element.
enum class Overlap : uint8_t { kNone, kSome, kUnknown };

// Whether a byte belongs to an element of both. The arrays have passed Binding::Bind.
Overlap FindOverlap(const Array& a, const Array& b);

// Whether a byte belongs to two elements of `array`.
Overlap FindSelfOverlap(const Array& array);

// Refuses a call in which an output shares memory with anything but an input that it aliases
// element for element.
Status CheckOverlap(const Kernel& kernel, const Binding& binding);

}  // namespace lanewise
