package(default_visibility = ["//visibility:public"])

cc_library(
    name = "config",
    hdrs = ["config.h"],
    deps = ["@highway//:hwy"],
)

exports_files(["config.h"])
