# These need oneDNN and OpenBLAS, which run.sh installs: it links their headers at `peers`, and
# defines where their libraries are. Without them, the sources that need neither can still be linted.
config_setting(
    name = "has_peers",
    define_values = {"has_gemm_peers": "1"},
)

cc_library(
    name = "peer_libraries",
    hdrs = glob(
        [
            "peers/**/*.h",
            "peers/**/*.hpp",
        ],
        allow_empty = True,
    ),
    includes = ["peers"],
    linkopts = [
        "-L$(gemm_peers)/lib",
        "-Wl,-rpath,$(gemm_peers)/lib",
        "-ldnnl",
        "-lgomp",
        "-lopenblas",
    ],
    tags = ["manual"],
)

cc_binary(
    name = "gemm",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["peers.cc"],
    ) + select({
        ":has_peers": ["peers.cc"],
        "//conditions:default": [],
    }),
    tags = ["manual"],
    deps = [
        "//generated:kernels",
        "//runtime",
        "//runtime:base",
        "//runtime:executor",
        "//runtime:target",
        "//runtime/gemm",
        "//runtime/gemm:kernels",
        "//runtime/simd:config",
    ] + select({
        ":has_peers": [":peer_libraries"],
        "//conditions:default": [],
    }),
)
