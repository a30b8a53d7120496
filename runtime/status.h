// The result of a call: success, or the reason why nothing was written.
#pragma once

#include <cstdint>
#include <memory>
#include <sstream>
#include <string>
#include <utility>

#include "runtime/cached.h"

namespace lanewise {

enum class StatusCode : uint8_t {
  kOk,
  kInvalidType,   // An element type, or the kind or number of arguments.
  kInvalidValue,  // A shape, stride, pointer, overlap, index or failed `assert`.
  kNotFound,      // A kernel, target or variant that is absent.
  kOutOfMemory,
};

// One word, so that success costs next to nothing to pass up through a call.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message)
      : failure_(code == StatusCode::kOk ? nullptr : new Failure{code, std::move(message)}) {}
  Status(const Status& other) : Status(other.code(), other.message()) {}
  Status(Status&&) = default;
  Status& operator=(Status other) {
    failure_.swap(other.failure_);
    return *this;
  }
  ~Status() = default;

  bool ok() const { return failure_ == nullptr; }
  StatusCode code() const { return ok() ? StatusCode::kOk : failure_->code; }
  // Names the argument and the cause. Empty on success.
  const std::string& message() const { return ok() ? Cached<NoMessage>() : failure_->message; }

 private:
  struct Failure {
    StatusCode code;
    std::string message;
  };

  static std::string NoMessage() { return {}; }

  // Out of line, so that each of the many places where a Status ends has only a test.
  struct Delete {
    [[gnu::cold, gnu::noinline]] void operator()(const Failure* failure) const { delete failure; }
  };

  std::unique_ptr<const Failure, Delete> failure_;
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
