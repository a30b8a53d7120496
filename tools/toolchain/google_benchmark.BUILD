alias(
    name = "benchmark",
    actual = select({
        "@env_cc//:native": ":prebuilt",
        "//conditions:default": ":from_source",
    }),
    visibility = ["//visibility:public"],
)

cc_library(
    name = "prebuilt",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    linkopts = ["-lbenchmark"],
)

cc_library(
    name = "from_source",
    srcs = glob(
        [
            "source/src/*.cc",
            "source/src/*.h",
        ],
        exclude = ["source/src/benchmark_main.cc"],
    ),
    hdrs = glob(["source/include/**/*.h"]),
    # The timed loop is in the header, so optimizing the library would buy nothing.
    copts = [
        "-O0",
        "-w",
    ],
    defines = ["BENCHMARK_STATIC_DEFINE"],
    includes = ["source/include"],
    local_defines = [
        "BENCHMARK_VERSION='\"Debian\"'",
        "HAVE_STD_REGEX",
    ],
)
