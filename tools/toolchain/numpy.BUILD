# NumPy's C API. A module built with it also runs with older versions of NumPy.
cc_library(
    name = "numpy",
    includes = ["include"],
    textual_hdrs = glob(["include/**/*.h"]),
    visibility = ["//visibility:public"],
)
