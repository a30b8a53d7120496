load("//tools:python.bzl", "python_binary")

package(default_visibility = ["//tests/math:__pkg__"])

python_binary(
    name = "fit",
    srcs = ["fit.py"],
)

cc_library(
    name = "functions",
    srcs = ["functions.cc"],
    hdrs = ["functions.h"],
    deps = [
        "//runtime/simd:config",
        "//runtime/simd/math",
        "@highway//:hwy",
    ],
)

cc_library(
    name = "accuracy",
    srcs = ["accuracy.cc"],
    hdrs = ["accuracy.h"],
    deps = [":functions"],
)

cc_binary(
    name = "sweep",
    srcs = ["sweep.cc"],
    deps = [
        ":accuracy",
        ":functions",
        "//runtime/simd:config",
        "@highway//:hwy",
    ],
)

cc_binary(
    name = "speed",
    srcs = ["speed.cc"],
    deps = [":functions"],
)
