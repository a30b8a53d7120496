load("//tools:python.bzl", "python_test")

# Those in torch/ need another environment: tools/test_torch.sh runs them.
[
    python_test(
        name = name,
        srcs = [
            name + ".py",
            "conftest.py",
        ],
        deps = ["//python"],
    )
    for name in [
        "arrays_test",
        "cache_test",
        "calls_test",
        "command_test",
        "compile_test",
        "vendor_test",
    ]
]
