load("//generators:rules.bzl", "lanewise_library")

# The kernel library: #include "generated/kernels.h".
lanewise_library(
    name = "kernels",
    srcs = ["//dsl/kernels"],
    visibility = ["//visibility:public"],
)
