# Repository rules and the C++ toolchain; see repositories.bzl.
