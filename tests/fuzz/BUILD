load("@env_python//:defs.bzl", "HOST_CPU")
load("//generators:rules.bzl", "lanewise_library")
load("//tools:python.bzl", "python_binary", "python_library", "python_test")

package(default_testonly = True)

python_library(
    name = "fuzz",
    srcs = glob(
        ["*.py"],
        exclude = [
            "campaign.py",
            "*_test.py",
        ],
    ),
    deps = ["//generators"],
)

python_test(
    name = "planning_test",
    srcs = ["planning_test.py"],
    deps = [":fuzz"],
)

python_test(
    name = "evaluate_test",
    srcs = ["evaluate_test.py"],
    deps = [":fuzz"],
)

cc_library(
    name = "replay_main",
    srcs = ["replay.cc"],
    deps = [
        "//harness",
        "//runtime",
    ],
    alwayslink = True,
)

python_binary(
    name = "batch",
    main = "batch.py",
    deps = [":fuzz"],
)

genrule(
    name = "fixed_set",
    outs = [
        "fixed.cc",
        "fixed.calls",
    ],
    cmd = "$(execpath :batch) 48 $(OUTS)",
    tools = [":batch"],
)

cc_library(
    name = "fixed_kernels",
    srcs = ["fixed.cc"],
    copts = ["-O0"],  # The optimiser would take minutes.
    deps = [
        "//runtime",
        "//runtime:strict_math",
        "//runtime/simd",
    ],
    alwayslink = True,
)

cc_test(
    name = "fixed_test",
    args = ["$(rootpath fixed.calls)"],
    data = ["fixed.calls"],
    linkstatic = True,
    deps = [
        ":fixed_kernels",
        ":replay_main",
    ],
)

python_binary(
    name = "mutants",
    main = "mutants.py",
    deps = [":fuzz"],
)

genrule(
    name = "mutant_set",
    outs = [
        "mutants.kernel",
        "mutants.kernel.cc",
        "mutants_reference.cc",
    ],
    cmd = "$(execpath :mutants) 32 $(OUTS)",
    tools = [":mutants"],
)

cc_test(
    name = "mutants_test",
    srcs = [
        "mutants.kernel.cc",
        "mutants_reference.cc",
        "mutants_test.cc",
    ],
    copts = ["-O0"],
    target_compatible_with = ["@platforms//cpu:" + HOST_CPU],
    deps = [
        "//harness",
        "//harness:loops",
        "//runtime",
        "//runtime:strict_math",
        "//runtime/simd",
        "@googletest//:gtest_main",
    ],
)

cc_binary(
    name = "replay",
    linkopts = ["-rdynamic"],  # For the kernels that it loads.
    deps = [":replay_main"],
)

python_binary(
    name = "campaign",
    srcs = ["campaign.py"],
    data = [":replay"],
    env = {"REPLAY": "$(rootpath :replay)"},
    deps = [":fuzz"],
)

lanewise_library(
    name = "plans",
    srcs = ["plans.kernel"],
)

cc_test(
    name = "endurance_test",
    srcs = ["endurance_test.cc"],
    # An emulator would take hours.
    tags = ["native"],
    target_compatible_with = ["@platforms//cpu:" + HOST_CPU],
    deps = [
        ":plans",
        "//harness",
        "//runtime",
        "@googletest//:gtest_main",
    ],
)

python_test(
    name = "bindings_test",
    srcs = ["bindings_test.py"],
    deps = ["//python"],
)
