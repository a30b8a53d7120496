load("//python/distribution:site.bzl", "site_directory")
load("//python/distribution:sources.bzl", "cc_sources")
load("//tools:python.bzl", "python_binary", "python_library")

package(default_visibility = ["//visibility:public"])

# What a wheel installs: put bazel-bin/python/site on PYTHONPATH to use it in place.
site_directory(
    name = "site",
    srcs = glob(
        ["lanewise/**"],
        exclude = ["**/__pycache__/**"],
    ),
    extension = "//python/native:_core.so",
    headers_of = [
        "//generated:kernels",
        "//harness:loops",
    ],
    sources = [
        ":cc_sources",
        "//:cmake_files",
        "//generators:main.py",
        "//python/distribution:for_cmake",
        "//python/native:exports.lds",
    ],
    specs = ["//dsl/kernels"],
    vendored = "//generators",
)

cc_sources(
    name = "cc_sources",
    deps = [
        "//python/native:_core.so",
        "//runtime/c",
    ],
)

# Depend on this to `import lanewise`.
python_library(
    name = "python",
    data = [":site"],
    imports = ["site"],
)

python_binary(
    name = "command",
    main = "lanewise/__main__.py",
    deps = [":python"],
)

# Needs no extension module.
python_library(
    name = "signature",
    srcs = [
        "lanewise/__init__.py",
        "lanewise/_signature.py",
    ],
    imports = ["."],
    visibility = ["//python/distribution:__pkg__"],
)
