# GoogleTest and GoogleMock, with a `main`.
alias(
    name = "gtest_main",
    actual = select({
        "@env_cc//:native": ":prebuilt",
        "//conditions:default": ":from_source",
    }),
    visibility = ["//visibility:public"],
)

# A test's own `main` takes precedence over the library's.
alias(
    name = "gtest",
    actual = ":gtest_main",
    visibility = ["//visibility:public"],
)

cc_library(
    name = "prebuilt",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    linkopts = [
        "-lgmock_main",
        "-lgmock",
        "-lgtest",
    ],
)

cc_library(
    name = "from_source",
    srcs = glob([
        "google*/src/*-all.cc",
        "googlemock/src/*_main.cc",
    ]),
    copts = [
        "-O0",
        "-w",
    ],
    includes = [
        "googlemock",
        "googlemock/include",
        "googletest",
        "googletest/include",
    ],
    textual_hdrs = glob([
        "google*/include/**/*.h",
        "google*/src/*",
    ]),
)
