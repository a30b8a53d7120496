#include "runtime/c/lanewise.h"

#include <algorithm>
#include <array>
#include <exception>
#include <new>
#include <span>
#include <string_view>

#include "runtime/c/tensor.h"
#include "runtime/driver/messages.h"
#include "runtime/executor.h"
#include "runtime/registry.h"
#include "runtime/target.h"

namespace lanewise {
namespace {

using enum StatusCode;

LanewiseStatus ToC(StatusCode code) {
  // clang-format off
  switch (code) {
    case kOk: return LANEWISE_OK;
    case kInvalidType: return LANEWISE_INVALID_TYPE;
    case kInvalidValue: return LANEWISE_INVALID_VALUE;
    case kNotFound: return LANEWISE_NOT_FOUND;
    case kOutOfMemory: return LANEWISE_OUT_OF_MEMORY;
  }
  // clang-format on
  return LANEWISE_INTERNAL;
}

// Runs the body of a C function. Reporting allocates nothing.
LanewiseStatus Guarded(LanewiseError* error, FunctionRef<Status()> body) noexcept {
  const auto report = [&](LanewiseStatus status, std::string_view message) {
    if (error != nullptr) error->message[message.copy(error->message, sizeof *error - 1)] = '\0';
    return status;
  };
  try {
    const Status status = body();
    return report(ToC(status.code()), status.message());
  } catch (const std::bad_alloc&) {
    return report(LANEWISE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& exception) {
    return report(LANEWISE_INTERNAL, exception.what());
  } catch (...) {
    return report(LANEWISE_INTERNAL, "an unknown exception was thrown");
  }
}

class HostExecutor final : public Executor {
 public:
  explicit HostExecutor(const LanewiseExecutor* host) : host_(host) {}

  int Concurrency() const override { return std::min(host_->concurrency, kMaxThreads); }

  void Run(int count, FunctionRef<void(int)> task) override {
    const auto call = [](void* job, int i) noexcept { (*static_cast<decltype(task)*>(job))(i); };
    host_->run(host_->context, count, call, &task);
  }

 private:
  const LanewiseExecutor* host_;
};

Status ReadArgument(const LanewiseArgument& given, std::array<int64_t, kMaxRank>& strides,
                    Argument& argument) {
  switch (given.kind) {
    case LANEWISE_DEFAULT:
      argument = Omitted();
      return {};
    case LANEWISE_INPUT:
    case LANEWISE_OUTPUT:
      if (given.tensor == nullptr) return Error(kInvalidValue, "is a null tensor");
      return ReadTensor(*given.tensor, given.kind == LANEWISE_OUTPUT, strides,
                        argument.emplace<Array>());
    case LANEWISE_FLOAT:
      argument = given.real;
      return {};
    case LANEWISE_INT:
      argument = given.integer;
      return {};
    case LANEWISE_BOOL:
      argument = given.integer != 0;
      return {};
    default:
      return Error(kInvalidType, "has the unknown kind ", given.kind);
  }
}

std::string_view TextOrEmpty(const char* text) { return text != nullptr ? text : ""; }

Status CallByName(const char* name, const LanewiseArgument* given, size_t count,
                  const LanewiseOptions& options) {
  if (name == nullptr) return Error(kInvalidValue, "the kernel's name is null");
  const Kernel* kernel = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindKernel(name, kernel));
  if (count > kernel->parameters.size()) {
    return Error(kInvalidType, name, ": takes ", kernel->parameters.size(), " arguments; got ",
                 count);
  }
  if (given == nullptr && count > 0) return Error(kInvalidValue, name, ": the arguments are null");
  const LanewiseExecutor* host = options.executor;
  if (host != nullptr && (host->run == nullptr || host->concurrency < 1)) {
    return Error(kInvalidValue, name, ": an executor needs `run`, and a concurrency of at least 1");
  }

  std::array<Argument, kMaxParameters> arguments;
  std::array<std::array<int64_t, kMaxRank>, kMaxParameters> strides;
  for (size_t i = 0; i < count; ++i) {
    const Status status = ReadArgument(given[i], strides[i], arguments[i]);
    if (!status.ok()) return ArgumentError(status.code(), *kernel, i, status.message());
  }
  HostExecutor executor(host);
  return Call(*kernel, std::span(arguments).first(count),
              {.target = TextOrEmpty(options.target),
               .variant = TextOrEmpty(options.variant),
               .executor = host != nullptr ? &executor : nullptr});
}

template <class Range, class Entry, class Describe>
Status List(const Range& items, Entry* entries, size_t capacity, size_t* count, Describe describe) {
  if (count == nullptr) return Error(kInvalidValue, "`count` is null");
  if (entries == nullptr && capacity > 0) return Error(kInvalidValue, "the list to fill is null");
  *count = items.size();
  for (size_t i = 0; i < std::min(capacity, items.size()); ++i) entries[i] = describe(items[i]);
  return {};
}

// Kernels' and targets' texts are whole string literals, so they end with a null character.
// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage)
LanewiseKernel DescribeKernel(const Kernel* kernel) {
  return {kernel->library.data(), kernel->name.data(), kernel->signature.data(),
          kernel->doc.data()};
}
const char* DescribeTarget(const Target& target) { return target.name.data(); }
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

}  // namespace
}  // namespace lanewise

using namespace lanewise;

LanewiseStatus lanewise_call(const char* name, const LanewiseArgument* arguments, size_t count,
                             const LanewiseOptions* options, LanewiseError* error) {
  return Guarded(error, [&] {
    return CallByName(name, arguments, count, options != nullptr ? *options : LanewiseOptions{});
  });
}

LanewiseStatus lanewise_list_kernels(LanewiseKernel* kernels, size_t capacity, size_t* count,
                                     LanewiseError* error) {
  return Guarded(error, [&] { return List(Kernels(), kernels, capacity, count, DescribeKernel); });
}

LanewiseStatus lanewise_list_targets(const char** targets, size_t capacity, size_t* count,
                                     LanewiseError* error) {
  return Guarded(
      error, [&] { return List(SupportedTargets(), targets, capacity, count, DescribeTarget); });
}

LanewiseStatus lanewise_set_threads(int threads, LanewiseError* error) {
  return Guarded(error, [&] { return SetThreads(threads); });
}
