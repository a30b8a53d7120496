load("//generators:rules.bzl", "lanewise_library")

package(default_testonly = True)

lanewise_library(
    name = "probes",
    srcs = glob(["*.kernel"]),
)

cc_library(
    name = "support",
    hdrs = ["support.h"],
    defines = select({
        "@env_cc//:native": [],
        "//conditions:default": ["LANEWISE_CROSS_BUILD"],
    }),
    deps = [
        ":probes",
        ":probes_reference",
        "//generated:kernels",
        "//generated:kernels_reference",
        "//harness",
        "//runtime",
        "//runtime/driver",
        "@googletest//:gtest_main",
    ],
)

[
    cc_test(
        name = source.removesuffix(".cc"),
        timeout = "long",  # For the widest vectors under emulation.
        srcs = [source],
        linkstatic = True,  # Nothing names the libraries that register themselves.
        shard_count = 2 if source == "registry_test.cc" else 1,
        deps = [":support"],
    )
    for source in glob(["*_test.cc"])
]
