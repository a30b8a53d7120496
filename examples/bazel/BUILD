# third_party/lanewise/bazelw run //:convert
load("@lanewise//generators:rules.bzl", "lanewise_library")

lanewise_library(
    name = "heat",
    srcs = ["heat.kernel"],
)

lanewise_library(
    name = "length",
    srcs = ["length.kernel"],
)

cc_binary(
    name = "convert",
    srcs = ["main.cc"],
    deps = [
        ":heat",
        ":length",
        "@lanewise//runtime",
    ],
)
