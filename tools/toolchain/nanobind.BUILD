load("@env_python//:defs.bzl", "HOST_CPU")

# nanobind, and the headers of the environment's Python.
cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    copts = [
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
        "-w",
    ],
    includes = [
        "nanobind/ext/robin_map/include",
        "nanobind/include",
        "python",
    ],
    target_compatible_with = ["@platforms//cpu:" + HOST_CPU],
    textual_hdrs = glob([
        "nanobind/ext/robin_map/include/**",
        "nanobind/include/**",
        "nanobind/src/*",
        "python/**/*.h",
    ]),
    visibility = ["//visibility:public"],
)
