"""A repository of platforms and clang toolchains: this machine's, and the cross ones."""

load(":environment.bzl", "VARIABLES", "cross_directory", "environment", "host_cpu", "run")

# Builds start from the baseline ISA; Highway enables the vector targets function by function.
_BASELINES = {"aarch64": "armv8-a", "riscv64": "rv64gc", "x86_64": "x86-64"}
_CROSS_CPUS = ["aarch64", "riscv64"]

_HEADER = """\
load("{cc_config}", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

alias(name = "host", actual = ":{host}")

config_setting(name = "native", constraint_values = ["@platforms//cpu:{host}"])

xcode_config(name = "no_xcode")
"""

_TOOLCHAIN = """
clang_toolchain(
    name = {cpu},
    bin = {bin},
    compile_flags = {compile_flags},
    include_directories = {include_directories},
    link_flags = {link_flags},
    rpaths = {rpaths},
)
"""

def _include_directories(ctx, clang, flags):
    log = run(ctx, [clang, "-E", "-xc++", "-v", "/dev/null"] + flags).stderr
    listing = log.split("<...> search starts here:")[1].split("End of search list")[0]
    directories = [line.strip() for line in listing.strip().splitlines()]

    # Bazel counts the sanitizers' ignore lists, in clang's resource directory, as included files.
    directories.append(run(ctx, [clang, "-print-resource-dir"]).stdout.strip())
    return directories + [str(ctx.path(directory).realpath) for directory in directories]

def _toolchain(ctx, cpu, flags, compile_flags, link_flags, rpaths = []):
    bin = environment(ctx) + "/bin"

    # conda's default configuration would put every package's headers on the include path.
    flags = ["--no-default-config", "-march=" + _BASELINES[cpu]] + flags
    return _TOOLCHAIN.format(
        cpu = repr(cpu),
        bin = repr(bin),
        compile_flags = flags + compile_flags,
        include_directories = _include_directories(ctx, bin + "/clang", flags),
        link_flags = flags + link_flags,
        rpaths = rpaths,
    )

def _cc_repository(ctx):
    prefix, host = environment(ctx), host_cpu(ctx)
    build = _HEADER.format(cc_config = Label(":cc_config.bzl"), host = host)
    build += _toolchain(
        ctx,
        host,
        flags = ["--sysroot=%s/%s-conda-linux-gnu/sysroot" % (prefix, host)],
        compile_flags = ["-fPIC"],
        link_flags = ["-L%s/lib" % prefix],
        rpaths = [prefix + "/lib"],
    )
    for cpu in _CROSS_CPUS:
        if cpu != host and cross_directory(ctx):
            # The C and C++ libraries are those of Debian's g++-CPU-linux-gnu.
            flags = ["--target=%s-linux-gnu" % cpu, "--sysroot=/", "--gcc-toolchain=/usr"]
            build += _toolchain(ctx, cpu, flags, compile_flags = [], link_flags = ["-static"])
    ctx.file("BUILD", build)

cc_repository = repository_rule(implementation = _cc_repository, environ = VARIABLES)
