"""Collects the files of this repository that C++ targets are compiled from."""

_SourcesInfo = provider("The sources of a target and of its dependencies.", fields = ["files"])

def _merged(files, deps):
    known = [dep[_SourcesInfo].files for dep in deps if _SourcesInfo in dep]
    return depset(files, transitive = known)

def _collect(_, ctx):
    files = [
        file
        for kind in ["srcs", "hdrs", "textual_hdrs"]
        for file in getattr(ctx.rule.files, kind, [])
        if file.is_source and file.owner.workspace_name == Label(":BUILD").workspace_name
    ]
    return [_SourcesInfo(files = _merged(files, getattr(ctx.rule.attr, "deps", [])))]

_sources = aspect(implementation = _collect, attr_aspects = ["deps"])

def _cc_sources(ctx):
    return [DefaultInfo(files = _merged([], ctx.attr.deps))]

cc_sources = rule(
    implementation = _cc_sources,
    attrs = {"deps": attr.label_list(aspects = [_sources])},
)
