load("//tools:python.bzl", "python_binary", "python_library")

exports_files(["main.py"])

python_library(
    name = "generators",
    srcs = glob(
        ["*.py"],
        exclude = ["main.py"],
    ),
    data = glob(["templates/*.j2"]),
    visibility = [
        "//generated:__pkg__",
        "//python:__subpackages__",
        "//tests:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = ["//dsl"],
)

python_binary(
    name = "main",
    srcs = ["main.py"],
    visibility = ["//visibility:public"],
    deps = [":generators"],
)
