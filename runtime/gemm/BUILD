cc_library(
    name = "kernels",
    srcs = [
        "amx.cc",
        "kernels.cc",
    ],
    hdrs = [
        "amx.h",
        "kernels.h",
    ],
    textual_hdrs = glob(["*-inl.h"]) + [
        "amx.cc",
        "amx_instructions.h",
        "kernels.cc",
    ],
    visibility = ["//bench/gemm:__pkg__"],
    deps = [
        "//runtime:base",
        "//runtime:target",
        "//runtime/simd",
        "//runtime/simd:config",
    ],
)

cc_library(
    name = "gemm",
    srcs = [
        "convert.cc",
        "convert.h",
        "gemm.cc",
        "method.cc",
        "method.h",
        "packed_matrix.cc",
        "schedule.cc",
        "task.cc",
        "task.h",
    ],
    hdrs = [
        "gemm.h",
        "packed_matrix.h",
        "schedule.h",
        "source.h",
        "types.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":kernels",
        "//runtime:base",
        "//runtime:executor",
        "//runtime:interface",
        "//runtime:scratch",
        "//runtime:target",
        "@highway//:hwy",
    ],
)
