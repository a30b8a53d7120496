cc_library(
    name = "math",
    hdrs = [
        "coefficients.h",
        "huge_angle.h",
    ],
    textual_hdrs = glob(["*-inl.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//runtime/simd:config",
        "@highway//:hwy",
    ],
)
