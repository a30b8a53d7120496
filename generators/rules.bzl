"""Builds kernel specs into a C++ library."""

def _run(ctx, what, specs, name):
    output = ctx.actions.declare_file(name)
    ctx.actions.run(
        executable = ctx.executable._generator,
        arguments = [what, ctx.attr.library, output.path] + [spec.path for spec in specs],
        inputs = specs,
        outputs = [output],
        mnemonic = "Lanewise",
        progress_message = "Generating %{output}",
    )
    return output

def _generate(ctx):
    what = ctx.attr.what
    if what == "header":
        files = [_run(ctx, what, ctx.files.srcs, ctx.attr.library + ".h")]
    else:
        # One action for each spec, so that editing one compiles no other.
        files = [
            _run(ctx, what, [spec], "%s/%s.cc" % (ctx.label.name, spec.short_path.removeprefix("../")))
            for spec in ctx.files.srcs
        ]
    return [DefaultInfo(files = depset(files))]

_generated = rule(
    implementation = _generate,
    attrs = {
        "library": attr.string(mandatory = True),
        "srcs": attr.label_list(allow_files = [".kernel"], allow_empty = False),
        "what": attr.string(mandatory = True),
        "_generator": attr.label(default = ":main", executable = True, cfg = "exec"),
    },
)

def lanewise_library(name, srcs, **kwargs):
    """Compiles specs for every target, and registers their kernels.

    Also makes `<name>_reference`: the scalar loops that //harness tests and times them against.

    Args:
      name: The C++ library, whose header is `<package>/<name>.h`.
      srcs: The `.kernel` files.
      **kwargs: Common attributes, such as `visibility`.
    """
    for suffix, what in [("_header", "header"), ("_source", "source"), ("_loops", "reference")]:
        _generated(name = name + suffix, library = name, srcs = srcs, what = what, **kwargs)

    # Apart from the header, which changes with any spec, and from the runtime's inner headers.
    native.cc_library(
        name = name + "_objects",
        srcs = [name + "_source"],
        copts = ["-ffp-contract=off"],
        deps = [Label("//runtime:strict_math"), Label("//runtime/simd")],
        alwayslink = True,  # For the registry.
        linkstatic = True,
        **kwargs
    )
    native.cc_library(
        name = name,
        hdrs = [name + "_header"],
        deps = [name + "_objects", Label("//runtime")],
        **kwargs
    )
    native.cc_library(
        name = name + "_reference",
        srcs = [name + "_loops"],
        copts = ["-ffp-contract=off", "-fno-math-errno", "-fno-tree-slp-vectorize"],
        deps = [Label("//harness:loops")],
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )
