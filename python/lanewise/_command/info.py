"""`lanewise info`."""

from lanewise import __version__, _cache, _core, _settings
from lanewise._compiler import CompileError, find_compiler


def info() -> None:
    cpu = _core.capabilities()
    features = ("fma", "bf16_dot", "int8_dot", "amx", "atomic_64")
    compiled = _core.compiled_targets()
    rows = {
        "version": __version__,
        "cpu": cpu.cpu or "unknown",
        "caches": f"L1 {cpu.l1_bytes >> 10} KiB, L2 {cpu.l2_bytes >> 10} KiB, "
        f"last level {cpu.l3_bytes >> 10} KiB",
        "capabilities": ", ".join(name for name in features if getattr(cpu, name)) or "none",
        "targets": ", ".join(map(_describe, compiled)),
        "target": _settings.target(),
        "threads": _settings.threads(),
        "compiler": _compiler(),
        "kernel cache": _cache.directory(),
    }
    for name, value in rows.items():
        print(f"{name + ':':14}{value}")


def _describe(target: _core.Target) -> str:
    width = f"{8 * target.vector_bytes} bits" if target.vector_bytes else "not on this CPU"
    return f"{target.name} ({width})"


def _compiler() -> str:
    try:
        compiler = find_compiler()
    except CompileError as error:
        return str(error)
    return f"{' '.join(compiler.command)} ({compiler.version})"
