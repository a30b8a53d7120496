package(default_visibility = ["//visibility:public"])

# All that a generated reference needs.
cc_library(
    name = "loops",
    hdrs = [
        "bound.h",
        "bounded.h",
        "bounded_reducers.h",
        "exact_sum.h",
        "loops.h",
        "plain.h",
        "reference.h",
    ],
    deps = ["//runtime:interface"],
)

cc_library(
    name = "harness",
    srcs = glob(["*.cc"]),
    hdrs = [
        "check.h",
        "compare.h",
        "geometries.h",
        "placement.h",
        "problem.h",
        "random.h",
        "sample.h",
        "trial.h",
        "workload.h",
    ],
    deps = [
        ":loops",
        "//runtime",
    ],
)
