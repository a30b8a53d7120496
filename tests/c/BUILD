load("//generators:rules.bzl", "lanewise_library")

lanewise_library(
    name = "probes",
    testonly = True,
    srcs = ["probes.kernel"],
)

cc_library(
    name = "from_c99",
    testonly = True,
    srcs = ["from_c99.c"],
    copts = [
        "-std=c99",
        "-pedantic-errors",
    ],
    deps = ["//runtime/c"],
)

cc_test(
    name = "c_test",
    srcs = ["c_test.cc"],
    deps = [
        ":from_c99",
        ":probes",
        "//runtime",
        "//runtime/c",
        "//runtime/c:tensor",
        "@googletest//:gtest_main",
    ],
)
