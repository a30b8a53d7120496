# run.sh links the headers and libraries of oneDNN and OpenBLAS into `libraries`. Without them, the
# sources that need neither can still be linted.
PEER_LIBRARIES = glob(
    ["libraries/*.so.*"],
    allow_empty = True,
)

cc_library(
    name = "libraries",
    srcs = PEER_LIBRARIES,
    hdrs = glob(
        [
            "libraries/**/*.h",
            "libraries/**/*.hpp",
        ],
        allow_empty = True,
    ),
    includes = ["libraries"],
    tags = ["manual"],
)

cc_library(
    name = "peak",
    srcs = ["native/peak.cc"],
    hdrs = ["native/peak.h"],
    linkstatic = True,
    tags = ["manual"],
    textual_hdrs = ["native/peak.cc"],  # Highway includes it once for each target.
    deps = [
        "//runtime",
        "//runtime/simd:config",
    ],
)

cc_binary(
    name = "native.so",
    srcs = [
        "native/exports.cc",
        "native/peers.h",
    ] + ([
        "native/onednn.cc",
        "native/openblas.cc",
    ] if PEER_LIBRARIES else []),
    linkshared = True,
    tags = ["manual"],
    deps = [
        ":libraries",
        ":peak",
        "//bench:stream",
        "//generated:kernels",
        "//runtime",
    ],
)
