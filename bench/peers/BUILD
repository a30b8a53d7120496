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
        "//bench:stream",
        "//generated:kernels",
        "//runtime",
    ],
)
