load("//tools:python.bzl", "python_library")

python_library(
    name = "dsl",
    srcs = glob(["*.py"]),
    data = ["prelude.kernel"],
    visibility = [
        "//generators:__pkg__",
        "//python:__subpackages__",
        "//tests:__subpackages__",
    ],
)
