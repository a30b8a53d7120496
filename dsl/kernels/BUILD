# Each file here becomes part of //generated:kernels, with its tests and benchmarks.
filegroup(
    name = "kernels",
    srcs = glob(["*.kernel"]),
    visibility = ["//visibility:public"],
)
