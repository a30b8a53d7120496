exports_files([
    ".clang-tidy",
    "README.md",
    "docs/cpp.md",
    "docs/tutorial.md",
    "pyproject.toml",
])

filegroup(
    name = "docs",
    srcs = glob(
        [
            "*.md",
            "docs/*.md",
        ],
        allow_empty = True,
    ),
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "cmake_files",
    srcs = ["CMakeLists.txt"] + glob([
        "LICENSE*",
        "cmake/*",
    ]),
    visibility = ["//python:__pkg__"],
)
