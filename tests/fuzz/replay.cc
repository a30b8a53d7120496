// Makes the calls in a file from calls.py on every target and variant, and checks their results.
//
//   replay CALLS [LIBRARY]    LIBRARY is a shared object with the kernels, if they are not linked.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "harness/placement.h"
#include "runtime/executor.h"
#include "runtime/program.h"
#include "runtime/registry.h"
#include "runtime/target.h"

namespace lanewise {
namespace {

enum class Outcome : int64_t { kSucceeds, kFails, kMayFail };

struct Check {
  int64_t offset;
  int64_t low;
  int64_t high;
};

struct Recorded {
  DType dtype;
  int64_t buffer;  // -1 for a scalar.
  int64_t offset;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::vector<Check> checks;
  std::vector<std::byte> scalar;
};

struct Case {
  std::string kernel;
  int64_t number;
  Outcome outcome;
  std::vector<std::vector<std::byte>> buffers;
  std::vector<Recorded> arguments;
};

template <class T>
std::vector<T> Read(std::istream& file, int64_t count) {
  std::vector<T> items(count);
  file.read(reinterpret_cast<char*>(items.data()), count * static_cast<int64_t>(sizeof(T)));
  return items;
}

int64_t Word(std::istream& file) { return Read<int64_t>(file, 1)[0]; }

template <class T>
std::vector<T> Block(std::istream& file) {
  return Read<T>(file, Word(file) / static_cast<int64_t>(sizeof(T)));
}

Case ReadCase(std::istream& file) {
  const std::vector<char> name = Block<char>(file);
  Case call{{name.begin(), name.end()}, Word(file), Outcome{Word(file)}, {}, {}};
  call.buffers.resize(Word(file));
  for (auto& buffer : call.buffers) buffer = Block<std::byte>(file);
  call.arguments.resize(Word(file));
  for (Recorded& argument : call.arguments) {
    argument.dtype = static_cast<DType>(Word(file));
    argument.buffer = Word(file);
    if (argument.buffer < 0) {
      argument.scalar = Block<std::byte>(file);
      continue;
    }
    argument.offset = Word(file);
    const int64_t rank = Word(file);
    argument.shape = Read<int64_t>(file, rank);
    argument.strides = Read<int64_t>(file, rank);
    argument.checks = Block<Check>(file);
  }
  return call;
}

template <class T>
T Load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));
  return value;
}

template <class Bits>
int64_t FloatRank(const std::byte* at, Bits infinity) {
  const auto bits = Load<Bits>(at);
  const int64_t magnitude = bits & std::numeric_limits<Bits>::max();
  if (magnitude > infinity) return std::numeric_limits<int64_t>::min();
  return bits < 0 ? -magnitude : magnitude;
}

// An integer in the order of the values, with both zeros at 0 and every NaN least.
int64_t Rank(DType dtype, const std::byte* at) {
  // clang-format off
  switch (dtype) {
    case DType::kF64: return FloatRank<int64_t>(at, 0x7FF0'0000'0000'0000);
    case DType::kF32: return FloatRank<int32_t>(at, 0x7F80'0000);
    case DType::kF16: return FloatRank<int16_t>(at, 0x7C00);
    case DType::kBF16: return FloatRank<int16_t>(at, 0x7F80);
    case DType::kI64: return Load<int64_t>(at);
    case DType::kI32: return Load<int32_t>(at);
    case DType::kI16: return Load<int16_t>(at);
    case DType::kI8: return Load<int8_t>(at);
    case DType::kU16: return Load<uint16_t>(at);
    default: return Load<uint8_t>(at);
  }
  // clang-format on
}

Argument ArgumentOf(const Recorded& recorded, std::span<std::byte* const> memory) {
  if (recorded.buffer >= 0) {
    return Array{
        memory[recorded.buffer] + recorded.offset, recorded.dtype,        true,
        static_cast<int>(recorded.shape.size()),   recorded.shape.data(), recorded.strides.data()};
  }
  if (recorded.dtype == DType::kF64) return Load<double>(recorded.scalar.data());
  if (recorded.dtype == DType::kI64) return Load<int64_t>(recorded.scalar.data());
  return Load<bool>(recorded.scalar.data());
}

template <class... Parts>
Status Fault(const Parts&... parts) {
  return Error(StatusCode::kInvalidValue, parts...);
}

// Puts back each element that it has checked, so that any other change stands out.
Status CheckOutputs(const Kernel& kernel, const Case& call, std::span<std::byte* const> memory) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Recorded& output = call.arguments[i];
    for (const Check& check : output.checks) {
      const int64_t offset = output.offset + check.offset;
      std::byte* at = memory[output.buffer] + offset;
      if (const int64_t rank = Rank(output.dtype, at); rank < check.low || rank > check.high) {
        return Fault("'", kernel.parameters[i].name, "' at byte ", check.offset, " has rank ", rank,
                     ", outside ", check.low, " to ", check.high);
      }
      std::memcpy(at, &call.buffers[output.buffer][offset], SizeOf(output.dtype));
    }
  }
  return {};
}

Status Run(const Kernel& kernel, const Case& call, const Options& options) {
  static std::array<harness::GuardedPages, kMaxParameters> pages;
  std::vector<std::byte*> memory;
  for (const auto& buffer : call.buffers) {
    harness::GuardedPages& own = pages[memory.size()];
    LANEWISE_RETURN_IF_ERROR(own.Reserve(std::ssize(buffer)));
    memory.push_back((call.number % 2 == 0 ? own.bytes() : own.bytes().last(buffer.size())).data());
    std::ranges::copy(buffer, memory.back());
  }
  std::vector<Argument> arguments;
  arguments.reserve(call.arguments.size());
  for (const Recorded& recorded : call.arguments) arguments.push_back(ArgumentOf(recorded, memory));

  Status status = Call(kernel, arguments, options);
  if (call.outcome == Outcome::kSucceeds && !status.ok()) return status;
  if (status.ok()) {
    if (call.outcome == Outcome::kFails) return Fault("the call should have been refused");
    LANEWISE_RETURN_IF_ERROR(CheckOutputs(kernel, call, memory));
  }
  for (size_t i = 0; i < memory.size(); ++i) {
    if (std::memcmp(memory[i], call.buffers[i].data(), call.buffers[i].size()) != 0) {
      return Fault("it wrote where it must not, in buffer ", i);
    }
  }
  return {};
}

Status RunEverywhere(const Case& call) {
  const Kernel* kernel = nullptr;
  LANEWISE_RETURN_IF_ERROR(FindKernel(call.kernel, kernel));
  LANEWISE_RETURN_IF_ERROR(SetThreads(static_cast<int>(1 + call.number % 3)));
  std::vector<std::string_view> variants = {""};
  variants.insert(variants.end(), kernel->variants.begin(), kernel->variants.end());
  const std::span<const Code> code = kernel->instances[0].program->code;
  bool ran = false;
  for (const Target& target : SupportedTargets()) {
    if (std::ranges::count(code, target.bit, &Code::target) == 0) continue;
    ran = true;
    for (const std::string_view variant : variants) {
      const Status status = Run(*kernel, call, {.target = target.name, .variant = variant});
      if (!status.ok()) return Fault(target.name, " ", variant, ": ", status.message());
    }
  }
  return ran ? Status() : Fault("it was compiled for no target of this CPU");
}

int Replay(const char* path) {
  std::ifstream file(path, std::ios::binary);
  int calls = 0;
  int failures = 0;
  for (; file.peek() != EOF; ++calls) {
    const Case call = ReadCase(file);
    if (const Status status = RunEverywhere(call); !status.ok()) {
      ++failures;
      std::fprintf(stderr, "%s, call %d, on %s\n", call.kernel.c_str(),
                   static_cast<int>(call.number), std::string(status.message()).c_str());
    }
  }
  std::printf("%d of %d calls failed\n", failures, calls);
  return calls > 0 && failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace lanewise

int main(int argc, char** argv) {
  if (argc < 2 || (argc > 2 && dlopen(argv[2], RTLD_NOW) == nullptr)) {
    std::fprintf(stderr, "%s\n", argc < 2 ? "usage: replay CALLS [LIBRARY]" : dlerror());
    return 2;
  }
  return lanewise::Replay(argv[1]);
}
