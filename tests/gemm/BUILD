cc_test(
    name = "gemm_test",
    srcs = [
        "amx_test.cc",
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
