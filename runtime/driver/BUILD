# Checks a call, and runs its stages tile by tile. Compiled once, for all kernels.
cc_library(
    name = "driver",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//runtime:executor",
        "//runtime:interface",
        "//runtime:scratch",
        "//runtime:target",
        "//runtime/gemm",
        "//runtime/simd",
        "//runtime/simd:config",
        "//runtime/simd:prefetch",
    ],
)
