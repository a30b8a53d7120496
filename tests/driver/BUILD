cc_test(
    name = "call_test",
    srcs = ["call_test.cc"],
    deps = [
        "//generated:kernels",
        "//runtime",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "copy_test",
    srcs = ["copy_test.cc"],
    deps = [
        "//harness",
        "//runtime/driver",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "memo_test",
    srcs = ["memo_test.cc"],
    deps = [
        "//generated:kernels",
        "//runtime",
        "//runtime/driver",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "overlap_test",
    srcs = ["overlap_test.cc"],
    deps = [
        "//runtime/driver",
        "@googletest//:gtest_main",
    ],
)
