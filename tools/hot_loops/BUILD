load("//tools:python.bzl", "python_library", "python_test")

python_library(
    name = "hot_loops",
    srcs = glob(
        ["*.py"],
        exclude = ["*_test.py"],
    ),
    deps = ["//generators"],
)

python_test(
    name = "hot_loops_test",
    size = "small",
    srcs = ["hot_loops_test.py"],
    deps = [":hot_loops"],
)

# The tool compiles these itself. As a target, they are kept in step with the runtime and linted.
cc_library(
    name = "probe",
    srcs = ["probe.cc"],
    hdrs = ["plain_loops.h"],
    deps = [
        "//harness:loops",
        "//runtime",
        "//runtime:interface",
    ],
)
