package(default_visibility = ["//visibility:public"])

cc_library(
    name = "config",
    hdrs = ["config.h"],
    deps = ["@highway//:hwy"],
)

exports_files(["config.h"])

cc_library(
    name = "prefetch",
    hdrs = ["prefetch.h"],
)

# The skeletons and operations that generated code is written in.
cc_library(
    name = "simd",
    textual_hdrs = glob(["*-inl.h"]),
    deps = [
        ":config",
        ":prefetch",
        "//runtime:interface",
        "//runtime/simd/math",
    ],
)
