cc_test(
    name = "gemm_test",
    srcs = [
        "gemm_test.cc",
        "prepare_test.cc",
        "testing.cc",
        "testing.h",
    ],
    deps = [
        "//harness",
        "//runtime:interface",
        "//runtime/gemm",
        "@googletest//:gtest_main",
    ],
)
