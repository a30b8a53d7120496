#pragma once

#include <cstdint>

namespace lanewise {

inline constexpr int64_t kFetchAheadBytes = 2048;

// Fetches what comes a little after `element`, where the hardware would not: it stops during the
// computation that alternates with a copy, and Zen's takes no notice of masked accesses.
[[gnu::always_inline]] inline void FetchAhead(const void* element,
                                              int64_t bytes = kFetchAheadBytes) {
  __builtin_prefetch(static_cast<const char*>(element) + bytes);
}

}  // namespace lanewise
