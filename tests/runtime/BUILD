load("//tools:python.bzl", "python_test")

cc_test(
    name = "target_test",
    srcs = ["target_test.cc"],
    deps = [
        "//runtime:target",
        "//runtime/simd:config",
        "@googletest//:gtest_main",
        "@highway//:hwy",
    ],
)

cc_test(
    name = "executor_test",
    srcs = [
        "executor_test.cc",
        "executor_testing.h",
    ],
    deps = [
        "//runtime:executor",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "executor_process_test",
    srcs = [
        "executor_process_test.cc",
        "executor_testing.h",
    ],
    deps = [
        "//runtime:cpu_limit",
        "//runtime:executor",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "cpu_limit_test",
    srcs = ["cpu_limit_test.cc"],
    deps = [
        "//runtime:cpu_limit",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "scratch_test",
    srcs = ["scratch_test.cc"],
    deps = [
        "//runtime:scratch",
        "@googletest//:gtest_main",
    ],
)

python_test(
    name = "config_test",
    srcs = ["config_test.py"],
    data = ["//runtime/simd:config.h"],
)
