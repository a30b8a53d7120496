package(default_visibility = ["//visibility:public"])

cc_library(
    name = "tensor",
    srcs = ["tensor.cc"],
    hdrs = ["tensor.h"],
    deps = [
        "//runtime:interface",
        "@dlpack",
    ],
)

# The C interface: #include "runtime/c/lanewise.h". Link kernel libraries beside it.
cc_library(
    name = "c",
    srcs = ["lanewise.cc"],
    hdrs = ["lanewise.h"],
    deps = [
        ":tensor",
        "//runtime",
        "//runtime/driver",
        "@dlpack",
    ],
)
