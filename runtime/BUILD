package(default_visibility = ["//visibility:public"])

cc_library(
    name = "base",
    hdrs = [
        "dtype.h",
        "function_ref.h",
        "status.h",
    ],
)

cc_library(
    name = "target",
    hdrs = ["target.h"],
    deps = [":base"],
)

cc_library(
    name = "executor",
    hdrs = ["executor.h"],
    deps = [":base"],
)

cc_library(
    name = "scratch",
    hdrs = ["scratch.h"],
    deps = [":base"],
)
