"""An aspect that runs clang-tidy on C++ sources with their real flags. Bazel caches the verdicts."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@env_python//:defs.bzl", "ENVIRONMENT")

# Highway then takes the parser for an editor's, and expands each file for one target only.
_FLAGS = ["-D__CLANGD__", "-w"]

def _compile_flags(ctx, context):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = ACTION_NAMES.cpp_compile,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.rule.attr.copts + _FLAGS,
            include_directories = context.includes,
            quote_include_directories = context.quote_includes,
            system_include_directories = context.system_includes,
            preprocessor_defines = depset(ctx.rule.attr.local_defines, transitive = [context.defines]),
        ),
    )

def _clang_tidy(target, ctx):
    if ctx.rule.kind not in ["cc_binary", "cc_library", "cc_test"]:
        return []
    hidden = getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in [target] + hidden],
    )
    flags = _compile_flags(ctx, context)
    verdicts = {}
    for source in ctx.rule.files.srcs:
        if not source.is_source or source.extension != "cc":
            continue
        verdict = ctx.actions.declare_file("%s.tidy/%s.ok" % (ctx.label.name, source.path))
        ctx.actions.run_shell(
            inputs = depset([source, ctx.file._config], transitive = [context.headers]),
            outputs = [verdict],
            command = '"$@" && touch ' + verdict.path,
            arguments = [ENVIRONMENT + "/bin/clang-tidy", "--quiet", source.path, "--"] + flags,
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.path,
        )
        verdicts[source.path] = depset([verdict])

    # An output group for each source, named by its path, and one for all.
    return [OutputGroupInfo(clang_tidy = depset(transitive = verdicts.values()), **verdicts)]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
