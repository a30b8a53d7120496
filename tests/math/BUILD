cc_test(
    name = "math_test",
    size = "small",
    srcs = ["math_test.cc"],
    deps = [
        "//tools/math:accuracy",
        "//tools/math:functions",
        "@googletest//:gtest_main",
    ],
)
