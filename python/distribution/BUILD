load("//tools:python.bzl", "python_binary")

python_binary(
    name = "stage",
    srcs = ["stubs.py"],
    imports = [".."],
    main = "stage.py",
    visibility = ["//python:__pkg__"],
    deps = [
        "//dsl",
        "//generators",
        "//python:signature",
    ],
)

filegroup(
    name = "for_cmake",
    srcs = [
        "from_source.py",
        "stage.py",
        "stubs.py",
    ],
    visibility = ["//python:__pkg__"],
)
