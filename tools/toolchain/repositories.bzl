"""Gives Bazel the tools and libraries that ./bazelw has installed. Nothing is downloaded."""

load(":cc_repository.bzl", "cc_repository")
load(":environment.bzl", "VARIABLES", "cross_directory", "environment", "host_cpu", "run")

def _link_repository(ctx):
    roots = {"env": environment(ctx), "cross": cross_directory(ctx)}
    for root, name in [("site_packages", "purelib"), ("python_include", "include")]:
        if any([root in target for target in ctx.attr.links.values()]):
            script = "import sysconfig; print(sysconfig.get_path('%s'), end='')" % name
            roots[root] = run(ctx, [roots["env"] + "/bin/python", "-I", "-c", script]).stdout

    # A wheel may be for another interpreter. A link would not do: the sandbox hides /tmp.
    if "python_include" in roots and ctx.getenv("LANEWISE_PYTHON_HEADERS"):
        run(ctx, ["cp", "-R", ctx.getenv("LANEWISE_PYTHON_HEADERS"), "python_copy"])
        roots["python_include"] = "python_copy"
    for link, target in ctx.attr.links.items():
        if roots["cross"] or "{cross}" not in target:
            ctx.symlink(target.format(**roots), link)
    ctx.symlink(ctx.attr.build_file, "BUILD")

_link = repository_rule(
    doc = "A repository of symbolic links. Those into {cross} are left out until it is set up.",
    implementation = _link_repository,
    attrs = {"build_file": attr.label(), "links": attr.string_dict()},
    environ = VARIABLES,
)

def _highway_repository(ctx):
    source = ctx.os.environ.get("LANEWISE_HIGHWAY_SOURCE") or ctx.attr.source
    if source:
        tree = ctx.workspace_root.get_child(source)
        if not tree.get_child("hwy/targets.cc").exists:
            fail("%s is not a Highway source tree: it has no hwy/targets.cc" % tree)
        ctx.symlink(tree.get_child("hwy"), "include/hwy")
        runtime = str(tree)
    else:
        ctx.symlink(environment(ctx) + "/include/hwy", "include/hwy")
        runtime = cross_directory(ctx) and cross_directory(ctx) + "/highway"
    if runtime:
        for name in ["abort", "aligned_allocator", "per_target", "targets"]:
            ctx.symlink("%s/hwy/%s.cc" % (runtime, name), "src/hwy/%s.cc" % name)
    ctx.template("BUILD", Label(":highway.BUILD"), {"%{native}": "source" if source else "prebuilt"})

_highway = repository_rule(
    implementation = _highway_repository,
    attrs = {"source": attr.string()},
    environ = VARIABLES + ["LANEWISE_HIGHWAY_SOURCE"],
)

def _python_repository(ctx):
    ctx.symlink(environment(ctx) + "/bin/python", "python")
    ctx.file("BUILD", 'exports_files(["python"])\n')
    ctx.file("defs.bzl", "ENVIRONMENT = %r\nHOST_CPU = %r\n" % (environment(ctx), host_cpu(ctx)))

_python = repository_rule(implementation = _python_repository, environ = VARIABLES)

_LINKS = {
    "dlpack": {"include/dlpack": "{env}/include/dlpack"},
    "env_qemu": {
        "qemu-" + cpu: "{cross}/bin/qemu-" + cpu
        for cpu in ["aarch64", "riscv64", "x86_64"]
    },
    "google_benchmark": {
        "include/benchmark": "{env}/include/benchmark",
        "source/include": "{cross}/benchmark/include",
        "source/src": "{cross}/benchmark/src",
    },
    "googletest": {
        "googlemock": "{cross}/googletest/googlemock",
        "googletest": "{cross}/googletest/googletest",
        "include/gmock": "{env}/include/gmock",
        "include/gtest": "{env}/include/gtest",
    },
    "nanobind": {"nanobind": "{site_packages}/nanobind", "python": "{python_include}"},
    "numpy": {"include": "{site_packages}/numpy/_core/include"},
}

# buildifier: disable=unnamed-macro
def lanewise_repositories(highway_source = None):
    """Declares the toolchains, and those of Lanewise's dependencies that the workspace lacks.

    Args:
      highway_source: A Highway source tree to build instead of the environment's, as an absolute
        path or one from the workspace's root. LANEWISE_HIGHWAY_SOURCE overrides it.
    """
    cc_repository(name = "env_cc")
    native.register_toolchains("@env_cc//:all")
    _python(name = "env_python")
    if not native.existing_rule("highway"):
        _highway(name = "highway", source = highway_source)
    for name, links in _LINKS.items():
        if not native.existing_rule(name):
            _link(name = name, links = links, build_file = Label(":%s.BUILD" % name))
