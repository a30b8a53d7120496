load("@env_python//:defs.bzl", "HOST_CPU")

config_setting(
    name = "exact_abi",
    define_values = {"python_abi": "exact"},
)

# nanobind and Python's headers. Modules use the stable ABI of Python 3.12, nanobind's oldest.
cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    copts = [
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
        "-w",
    ],
    defines = ["NB_DOMAIN=lanewise"] + select({
        ":exact_abi": [],
        "//conditions:default": ["Py_LIMITED_API=0x030C0000"],
    }),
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
