# These need oneDNN and OpenBLAS, which run.sh installs: it links their headers at `peers`, and
# defines where their libraries are.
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
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    tags = ["manual"],
    deps = [
        ":peer_libraries",
        "//runtime:base",
        "//runtime:executor",
        "//runtime:target",
        "//runtime/gemm",
        "//runtime/gemm:kernels",
        "//runtime/simd:config",
        "//runtime/simd/math",
    ],
)
