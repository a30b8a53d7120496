alias(
    name = "hwy",
    actual = select({
        "@env_cc//:native": ":%{native}",
        "//conditions:default": ":source",
    }),
    visibility = ["//visibility:public"],
)

cc_library(
    name = "headers",
    includes = ["include"],
    textual_hdrs = glob(["include/**/*.h"]),
)

cc_library(
    name = "prebuilt",
    linkopts = ["-lhwy"],
    deps = [":headers"],
)

cc_library(
    name = "source",
    srcs = glob(["src/hwy/*.cc"]),
    copts = ["-w"],
    includes = ["src"],  # per_target.cc includes itself.
    textual_hdrs = glob(["src/hwy/*.cc"]),
    deps = [":headers"],
)
