load("//tools:python.bzl", "python_binary", "python_library", "python_test")

python_library(
    name = "support",
    srcs = [
        "golden.py",
        "support.py",
    ],
    data = glob(["errors/*"]) + ["//dsl/kernels"],
    deps = ["//dsl"],
)

python_binary(
    name = "refresh_golden",
    srcs = ["golden.py"],
    deps = ["//dsl"],
)

python_test(
    name = "docs_test",
    size = "small",
    srcs = ["docs_test.py"],
    data = ["//:docs"],
    deps = [":support"],
)

[
    python_test(
        name = source.removesuffix(".py"),
        size = "small",
        srcs = [source],
        deps = [":support"],
    )
    for source in glob(
        ["*_test.py"],
        exclude = ["docs_test.py"],
    )
]
