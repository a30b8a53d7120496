// The result of a call: success, or the reason why nothing was written.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <utility>

namespace lanewise {

enum class StatusCode : uint8_t {
  kOk,
  kInvalidType,   // An element type, or the kind or number of arguments.
  kInvalidValue,  // A shape, stride, pointer, overlap, index or failed `assert`.
  kNotFound,      // A kernel, target or variant that is absent.
  kOutOfMemory,
};

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::kOk; }
  StatusCode code() const { return code_; }
  // Names the argument and the cause. Empty on success.
  const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string message_;
};

// A failure whose message is `parts`, joined.
template <class... Parts>
[[gnu::cold, gnu::noinline]] Status Error(StatusCode code, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {code, message.str()};
}

}  // namespace lanewise

#define LANEWISE_RETURN_IF_ERROR(expression)           \
  do {                                                 \
    ::lanewise::Status lanewise_status = (expression); \
    if (!lanewise_status.ok()) return lanewise_status; \
  } while (false)
