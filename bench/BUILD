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
        "stream.cc",
        "stream.h",
        "table.cc",
        "table.h",
    ],
    hdrs = ["run.h"],
    linkstatic = True,
    textual_hdrs = ["stream.cc"],  # Highway includes it once for each target.
    deps = [
        "//generated:kernels",
        "//generated:kernels_reference",
        "//harness",
        "//runtime",
        "//runtime/simd:config",
        "@google_benchmark//:benchmark",
    ],
)
