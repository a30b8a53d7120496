// Lanewise for C99 and foreign-function interfaces: calls kernels by name on DLPack tensors.
// Any thread may call any function at any time. None throws, or keeps a pointer that it is given.
#pragma once

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using)

typedef enum {
  LANEWISE_OK = 0,
  LANEWISE_INVALID_TYPE = 1,   // An element type, or the kind or number of arguments.
  LANEWISE_INVALID_VALUE = 2,  // A shape, stride, pointer, device, overlap, index or `assert`.
  LANEWISE_NOT_FOUND = 3,      // A kernel, target or variant that is absent.
  LANEWISE_OUT_OF_MEMORY = 4,
  LANEWISE_INTERNAL = 5  // A C++ exception was stopped here. Outputs may be partly written.
} LanewiseStatus;

// Receives the cause of a failure, cut to fit, or "" on success. Functions also accept NULL for it.
typedef struct {
  char message[1024];
} LanewiseError;

enum {                   // The kinds of argument.
  LANEWISE_DEFAULT = 0,  // A scalar that takes the spec's default.
  LANEWISE_INPUT = 1,
  LANEWISE_OUTPUT = 2,  // A tensor that may be written, for `Out` and `InOut`.
  LANEWISE_FLOAT = 3,
  LANEWISE_INT = 4,
  LANEWISE_BOOL = 5
};

// A tensor is in CPU or pinned memory, has one lane, and needs no alignment. Its elements start at
// `data` + `byte_offset`. Strides count elements; NULL stands for contiguous in C order.
typedef struct {
  int32_t kind;
  const DLTensor* tensor;
  double real;
  int64_t integer;  // Or a bool.
} LanewiseArgument;

// Initializers for an array of arguments.
// clang-format off
#define LANEWISE_ARG_INPUT(tensor) {LANEWISE_INPUT, (tensor), 0, 0}
#define LANEWISE_ARG_OUTPUT(tensor) {LANEWISE_OUTPUT, (tensor), 0, 0}
#define LANEWISE_ARG_FLOAT(value) {LANEWISE_FLOAT, NULL, (value), 0}
#define LANEWISE_ARG_INT(value) {LANEWISE_INT, NULL, 0, (value)}
#define LANEWISE_ARG_BOOL(value) {LANEWISE_BOOL, NULL, 0, (bool)(value)}
#define LANEWISE_ARG_DEFAULT {LANEWISE_DEFAULT, NULL, 0, 0}
// clang-format on

// A host's own threads. `run` calls `task(job, i)` once for each i in [0, count), in any order and
// on any threads, and returns when all have finished.
typedef struct {
  void* context;
  int concurrency;  // How many tasks are worth running at once; at least 1.
  void (*run)(void* context, int count, void (*task)(void* job, int i), void* job);
} LanewiseExecutor;

// What is NULL is chosen for you.
typedef struct {
  const char* target;
  const char* variant;
  const LanewiseExecutor* executor;
} LanewiseOptions;

// `name` is "softmax", or "library.softmax" where two libraries have a kernel of that name.
// Arguments follow the spec's order; trailing scalars with defaults may be left off. `options` may
// be NULL. A call that is refused has written nothing.
LanewiseStatus lanewise_call(const char* name, const LanewiseArgument* arguments, size_t count,
                             const LanewiseOptions* options, LanewiseError* error);

// Its strings last as long as the kernel's code is loaded.
typedef struct {
  const char* library;
  const char* name;
  const char* signature;  // As the spec has it.
  const char* doc;
} LanewiseKernel;

// Sets `*count` to the number of kernels in the program, and describes the first `capacity` of
// them, sorted by library and name. `kernels` may be NULL if `capacity` is 0.
LanewiseStatus lanewise_list_kernels(LanewiseKernel* kernels, size_t capacity, size_t* count,
                                     LanewiseError* error);

// The same for the names of the targets that this CPU can run, best first.
LanewiseStatus lanewise_list_targets(const char** targets, size_t capacity, size_t* count,
                                     LanewiseError* error);

// Sets how many threads a call without an executor may use.
LanewiseStatus lanewise_set_threads(int threads, LanewiseError* error);

// NOLINTEND(modernize-use-using)
#ifdef __cplusplus
}
#endif
