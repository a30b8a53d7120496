"""Lays out the Python package as it is installed."""

load("@env_python//:defs.bzl", "HOST_CPU")

def _include_path(header):
    """Returns how generated code names `header`, or None if it never does."""
    if header.owner.workspace_name == "highway":
        path = header.short_path.partition("/include/")[2]
        return path if path and not path.startswith(("hwy/contrib/", "hwy/tests/")) else None
    return header.short_path if header.is_source and header.extension == "h" else None

def _site_directory(ctx):
    exact = ctx.var.get("python_abi") == "exact"  # Only Python 3.11 needs this.
    abi = "cpython-311-%s-linux-gnu" % HOST_CPU if exact else "abi3"
    places = {"_core.%s.so" % abi: ctx.file.extension}
    for file in ctx.files.srcs:
        places[file.short_path.partition("python/lanewise/")[2]] = file
    vendored = ctx.attr.vendored[DefaultInfo].default_runfiles.files.to_list()
    for file in vendored:
        places["_" + file.short_path] = file
    for library in ctx.attr.headers_of:
        for header in library[CcInfo].compilation_context.headers.to_list():
            if _include_path(header):
                places["include/" + _include_path(header)] = header
    for file in ctx.files.sources + ctx.files.srcs + ctx.files.specs + vendored:
        places["source/" + file.short_path] = file

    site = ctx.actions.declare_directory(ctx.label.name)
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode({place: file.path for place, file in places.items()}))
    ctx.actions.run(
        executable = ctx.executable._stage,
        arguments = [site.path, manifest.path] + [spec.path for spec in ctx.files.specs],
        inputs = places.values() + ctx.files.specs + [manifest],
        outputs = [site],
        mnemonic = "LanewiseSite",
    )
    return [DefaultInfo(files = depset([site]))]

site_directory = rule(
    implementation = _site_directory,
    attrs = {
        "extension": attr.label(allow_single_file = True),
        "headers_of": attr.label_list(providers = [CcInfo], doc = "For compiling users' specs."),
        "sources": attr.label_list(allow_files = True, doc = "More for `lanewise emit --runtime`."),
        "specs": attr.label_list(allow_files = True, doc = "Those in the extension, for stubs."),
        "srcs": attr.label_list(allow_files = True),
        "vendored": attr.label(doc = "A Python library to move inside the package."),
        "_stage": attr.label(default = ":stage", executable = True, cfg = "exec"),
    },
)
