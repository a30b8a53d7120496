package(default_visibility = ["//python:__subpackages__"])

exports_files(["exports.lds"])

# Reads Python objects as the arguments of a kernel.
cc_library(
    name = "arguments",
    srcs = [
        "arguments.cc",
        "dlpack.cc",
        "dlpack.h",
        "interpreter.cc",
        "numpy.cc",
        "openmp.cc",
        "operand.cc",
        "packed.cc",
        "torch.cc",
    ],
    hdrs = [
        "arguments.h",
        "interpreter.h",
        "numpy.h",
        "openmp.h",
        "operand.h",
        "packed.h",
        "torch.h",
    ],
    deps = [
        "//runtime",
        "//runtime/c:tensor",
        "@dlpack",
        "@nanobind",
        "@numpy",
    ],
)

cc_library(
    name = "steps",
    srcs = [
        "batch.cc",
        "batch.h",
        "call_many.cc",
        "deepspeed.cc",
    ],
    hdrs = [
        "call_many.h",
        "deepspeed.h",
    ],
    deps = [
        ":arguments",
        "//runtime",
        "@nanobind",
    ],
)

# It has its own copy of the C++ library and exports one symbol, so any system can load it.
cc_binary(
    name = "_core.so",
    srcs = [
        "function.cc",
        "function.h",
        "kernels.cc",
        "kernels.h",
        "module.cc",
        "trials.cc",
        "trials.h",
    ],
    features = ["-environment_rpath"],
    linkopts = [
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-rpath,$$ORIGIN",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        ":arguments",
        ":steps",
        "//generated:kernels",
        "//harness",
        "//runtime",
        "@nanobind",
    ],
)
