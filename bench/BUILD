cc_binary(
    name = "bench",
    srcs = ["main.cc"],
    deps = [":run"],
)

cc_test(
    name = "smoke_test",
    srcs = ["smoke_test.cc"],
    deps = [
        ":run",
        "//runtime",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "run",
    srcs = [
        "cases.cc",
        "cases.h",
        "run.cc",
        "table.cc",
        "table.h",
    ],
    hdrs = ["run.h"],
    linkstatic = True,
    deps = [
        ":stream",
        "//generated:kernels",
        "//generated:kernels_reference",
        "//harness",
        "//runtime",
        "//runtime/simd:config",
        "@google_benchmark//:benchmark",
    ],
)

cc_library(
    name = "stream",
    srcs = ["stream.cc"],
    hdrs = ["stream.h"],
    linkstatic = True,
    textual_hdrs = ["stream.cc"],  # Highway includes it once for each target.
    visibility = ["//bench/peers:__pkg__"],
    deps = [
        "//harness",
        "//runtime",
        "//runtime/simd:config",
    ],
)
