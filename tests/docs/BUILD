load("//generators:rules.bzl", "lanewise_library")
load("//tools:python.bzl", "python_binary")

package(default_testonly = True)

python_binary(
    name = "extract",
    srcs = ["extract.py"],
)

genrule(
    name = "tutorial_spec",
    srcs = ["//:docs/tutorial.md"],
    outs = ["l2_normalize.kernel"],
    cmd = "$(location :extract) $@ $(SRCS)",
    tools = [":extract"],
)

lanewise_library(
    name = "tutorial",
    srcs = ["l2_normalize.kernel"],
)

genrule(
    name = "examples",
    srcs = [
        "//:README.md",
        "//:docs/cpp.md",
        "//:docs/tutorial.md",
    ],
    outs = ["examples.cc"],
    cmd = "$(location :extract) $@ $(SRCS)",
    tools = [":extract"],
)

cc_test(
    name = "examples_test",
    srcs = ["examples.cc"],
    deps = [
        ":tutorial",
        "//generated:kernels",
        "//runtime",
    ],
)
