package(default_visibility = ["//visibility:public"])

cc_library(
    name = "base",
    hdrs = [
        "cached.h",
        "dtype.h",
        "function_ref.h",
        "status.h",
    ],
)

cc_library(
    name = "strict_math",
    textual_hdrs = ["strict_math.h"],
)

cc_library(
    name = "target",
    srcs = [
        "cpu_info.cc",
        "cpu_info.h",
        "target.cc",
    ],
    hdrs = ["target.h"],
    deps = [
        ":base",
        "//runtime/simd:config",
        "@highway//:hwy",
    ],
)

cc_library(
    name = "cpu_limit",
    srcs = ["cpu_limit.cc"],
    hdrs = ["cpu_limit.h"],
)

cc_library(
    name = "executor",
    srcs = [
        "executor.cc",
        "thread_pool.cc",
        "thread_pool.h",
    ],
    hdrs = ["executor.h"],
    linkopts = [
        "-pthread",
        "-Wl,-z,nodelete",  # The pool's threads would outlive a `dlclose`.
    ],
    deps = [
        ":base",
        ":cpu_limit",
    ],
)

cc_library(
    name = "scratch",
    srcs = ["scratch.cc"],
    hdrs = ["scratch.h"],
    deps = [":base"],
)

# What generated code and callers agree on with the driver. Headers alone.
cc_library(
    name = "interface",
    hdrs = [
        "array.h",
        "call.h",
        "footprint.h",
        "kernel.h",
        "options.h",
        "packed.h",
        "program.h",
        "registry.h",
        "scalar.h",
        "view.h",
    ],
    deps = [":base"],
)

# Views, calls, the registry, targets and threads.
cc_library(
    name = "runtime",
    srcs = [
        "call.cc",
        "packed.cc",
        "registry.cc",
    ],
    deps = [
        ":executor",
        ":interface",
        ":target",
        "//runtime/driver",
        "//runtime/gemm",
    ],
)
