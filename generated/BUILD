load("//generators:rules.bzl", "lanewise_library")
load("//tools:python.bzl", "python_binary", "python_library")

# The kernel library: #include "generated/kernels.h".
lanewise_library(
    name = "kernels",
    srcs = ["//dsl/kernels"],
    visibility = ["//visibility:public"],
)

# Emitted code for people to read. Nothing compiles it.
python_library(
    name = "snapshot",
    srcs = ["update_snapshot.py"],
    data = glob(["snapshot/*"]),
    visibility = ["//tests:__subpackages__"],
    deps = ["//generators"],
)

python_binary(
    name = "update_snapshot",
    srcs = ["update_snapshot.py"],
    deps = ["//generators"],
)
