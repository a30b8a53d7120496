load("//tools:python.bzl", "python_test")

python_test(
    name = "emit_test",
    size = "small",
    srcs = ["emit_test.py"],
    deps = ["//generators"],
)

python_test(
    name = "snapshot_test",
    size = "small",
    srcs = ["snapshot_test.py"],
    deps = ["//generated:snapshot"],
)

python_test(
    name = "tuning_test",
    size = "small",
    srcs = ["tuning_test.py"],
    deps = ["//generators"],
)
