"""Python rules on the environment's interpreter. Bazel's own would download rules_python.

Modules are imported from the root of their repository (`import dsl.parser`), or from a directory
that a library names in `imports`.
"""

load("@env_python//:defs.bzl", "ENVIRONMENT", "HOST_CPU")

_PythonInfo = provider("What a library adds to PYTHONPATH.", fields = ["imports"])

_LIBRARY_ATTRS = {
    "data": attr.label_list(allow_files = True, doc = "Templates, extension modules, programs."),
    "deps": attr.label_list(providers = [_PythonInfo]),
    "imports": attr.string_list(doc = "More import roots, relative to this package."),
    "srcs": attr.label_list(allow_files = [".py", ".pyi"]),
}

_PROGRAM_ATTRS = _LIBRARY_ATTRS | {
    "env": attr.string_dict(doc = "Variables for `bazel run` and `test`. $(rootpath) expands."),
    "_launcher": attr.label(default = ":python_launcher.sh.in", allow_single_file = True),
}

def _imports(ctx):
    root = ctx.label.workspace_name or ctx.workspace_name
    own = [root] + ["/".join([root, ctx.label.package, path]) for path in ctx.attr.imports]
    return depset(own, transitive = [dep[_PythonInfo].imports for dep in ctx.attr.deps])

def _runfiles(ctx, files = []):
    return ctx.runfiles(files + ctx.files.srcs + ctx.files.data).merge_all([
        target[DefaultInfo].default_runfiles
        for target in ctx.attr.deps + ctx.attr.data
    ])

def _in_runfiles(ctx, file):
    """Returns a shell word for the path of `file` while the launcher runs."""
    path = file.short_path
    path = path.removeprefix("../") if path.startswith("../") else ctx.workspace_name + "/" + path
    return '"$runfiles/%s"' % path

def _program(ctx, arguments, files, prologue = ""):
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = launcher,
        is_executable = True,
        substitutions = {
            "%{arguments}": " ".join(arguments),
            "%{environment}": ENVIRONMENT,
            "%{prologue}": prologue,
            "%{python_path}": ":".join(["$runfiles/" + path for path in _imports(ctx).to_list()]),
        },
    )
    return [
        DefaultInfo(executable = launcher, runfiles = _runfiles(ctx, files)),
        RunEnvironmentInfo({
            name: ctx.expand_location(value, ctx.attr.data)
            for name, value in ctx.attr.env.items()
        }),
    ]

def _python_library(ctx):
    return [
        DefaultInfo(files = depset(ctx.files.srcs), runfiles = _runfiles(ctx)),
        _PythonInfo(imports = _imports(ctx)),
    ]

python_library = rule(implementation = _python_library, attrs = _LIBRARY_ATTRS)

def _python_binary(ctx):
    if not ctx.file.main and len(ctx.files.srcs) != 1:
        fail("name the script to run in `main`")
    main = ctx.file.main or ctx.files.srcs[0]
    return _program(ctx, [_in_runfiles(ctx, main)], [main])

python_binary = rule(
    doc = "A script for `bazel run`, or a tool of another rule.",
    implementation = _python_binary,
    attrs = _PROGRAM_ATTRS | {
        "main": attr.label(allow_single_file = [".py"], doc = "By default, the only source."),
    },
    executable = True,
)

def _python_test(ctx):
    tests = [file for file in ctx.files.srcs if file.basename != "conftest.py"]
    if not tests:
        fail("`srcs` names no test file")
    arguments = [
        "-m pytest -p no:cacheprovider --rootdir=. -c",
        _in_runfiles(ctx, ctx.file._config),
        '--basetemp="$TEST_TMPDIR/pytest" -k "${TESTBRIDGE_TEST_ONLY:-}"',
    ] + [_in_runfiles(ctx, file) for file in tests]
    prologue = 'export HYPOTHESIS_STORAGE_DIRECTORY="$TEST_TMPDIR/hypothesis"'
    return _program(ctx, arguments, [ctx.file._config], prologue)

_pytest_test = rule(
    implementation = _python_test,
    attrs = _PROGRAM_ATTRS | {
        "_config": attr.label(default = "//:pyproject.toml", allow_single_file = True),
    },
    test = True,
)

def python_test(name, **kwargs):
    """Runs pytest on `srcs`; --test_filter is its -k. Cross builds skip it."""
    _pytest_test(name = name, target_compatible_with = ["@platforms//cpu:" + HOST_CPU], **kwargs)
