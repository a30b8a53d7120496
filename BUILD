exports_files([
    ".clang-tidy",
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
