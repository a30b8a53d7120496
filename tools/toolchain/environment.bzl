"""How repository rules find what ./bazelw has installed."""

VARIABLES = ["LANEWISE_ENV", "LANEWISE_CROSS"]

def environment(ctx):
    """Returns the prefix of the conda environment."""
    return ctx.os.environ.get("LANEWISE_ENV") or fail(
        "LANEWISE_ENV is not set: start Bazel with Lanewise's bazelw, which works in any workspace",
    )

def cross_directory(ctx):
    """Returns the directory that `bazelw setup-cross` filled, or None."""
    return ctx.os.environ.get("LANEWISE_CROSS")

def host_cpu(ctx):
    """Returns this machine's CPU, as @platforms spells it."""
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(ctx.os.arch, ctx.os.arch)

def run(ctx, arguments):
    """Runs a command that must succeed, and returns its result."""
    result = ctx.execute(arguments)
    if result.return_code:
        fail("%s failed:\n%s" % (" ".join(arguments), result.stderr))
    return result
