"""The flags of the clang toolchains."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load(
    "@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl",
    "feature",
    "flag_group",
    "flag_set",
    "tool_path",
)

_COMPILE_CXX = [ACTION_NAMES.cpp_compile, ACTION_NAMES.cpp_header_parsing]
_COMPILE = _COMPILE_CXX + [ACTION_NAMES.c_compile, ACTION_NAMES.preprocess_assemble]
_LINK = [ACTION_NAMES.cpp_link_executable, ACTION_NAMES.cpp_link_dynamic_library]

def _flags(actions, flags):
    return flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])

def _cc_config(ctx):
    tools = {name: "llvm-" + name for name in ["ar", "nm", "objcopy", "objdump", "strip"]}
    tools.update(gcc = "clang", cpp = "clang-cpp", gcov = "llvm-cov", ld = "ld.lld")

    # Without the features supports_pic and supports_dynamic_linker, Bazel compiles each file once,
    # for tests, binaries and Python modules alike. Native builds have -fPIC in `compile_flags`.
    features = [
        feature(name = "default_compile_flags", enabled = True, flag_sets = [
            _flags(_COMPILE, ctx.attr.compile_flags + ["-ffp-contract=off", "-Wall", "-Wextra"]),
            _flags(_COMPILE_CXX, ["-std=c++20"]),
        ] + [_flags(_COMPILE, {
            "dbg": ["-g"],
            "fastbuild": ["-O0"],
            "opt": ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
        }[ctx.var["COMPILATION_MODE"]])]),
        feature(name = "default_link_flags", enabled = True, flag_sets = [
            _flags(_LINK, ctx.attr.link_flags + ["--driver-mode=g++", "-fuse-ld=lld", "-pthread"]),
            _flags(_LINK, ["-Wl,--gc-sections"]),
        ]),
        # A binary that leaves the environment turns this off.
        feature(name = "environment_rpath", enabled = True, flag_sets = [
            _flags(_LINK, ["-Wl,-rpath," + path])
            for path in ctx.attr.rpaths
        ]),
        feature(name = "supports_start_end_lib", enabled = True),
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = ctx.attr.cpu,
        target_system_name = ctx.attr.cpu + "-linux-gnu",
        target_cpu = ctx.attr.cpu,
        target_libc = "glibc",
        compiler = "clang",
        features = features,
        cxx_builtin_include_directories = ctx.attr.include_directories,
        tool_paths = [
            tool_path(name = name, path = ctx.attr.bin + "/" + tool)
            for name, tool in tools.items()
        ],
    )

cc_config = rule(
    implementation = _cc_config,
    attrs = {
        "bin": attr.string(doc = "The directory that holds clang."),
        "compile_flags": attr.string_list(),
        "cpu": attr.string(),
        "include_directories": attr.string_list(),
        "link_flags": attr.string_list(),
        "rpaths": attr.string_list(),
    },
    provides = [CcToolchainConfigInfo],
)

def clang_toolchain(name, **kwargs):
    """Declares the platform `name`, which is a CPU, and a toolchain that builds for it.

    Args:
      name: The CPU, as @platforms spells it.
      **kwargs: The attributes of `cc_config`.
    """
    constraints = ["@platforms//os:linux", "@platforms//cpu:" + name]
    native.platform(name = name, constraint_values = constraints)
    cc_config(name = name + "_config", cpu = name, **kwargs)
    native.filegroup(name = name + "_no_files")
    native.cc_toolchain(
        name = name + "_cc",
        toolchain_config = name + "_config",
        **{
            kind + "_files": name + "_no_files"
            for kind in ["all", "compiler", "dwp", "linker", "objcopy", "strip"]
        }
    )
    native.toolchain(
        name = name + "_toolchain",
        target_compatible_with = constraints,
        toolchain = name + "_cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
