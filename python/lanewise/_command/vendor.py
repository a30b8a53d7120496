"""`lanewise emit --runtime`: a directory that builds with only a compiler and Highway."""

from collections.abc import Sequence
from pathlib import Path

from dsl.ir import Spec
from lanewise import __version__, _sources
from lanewise._command.emit import library_files, library_name
from lanewise._command.specs import CommandError, load_specs

_MARKER = "LANEWISE.txt"
_NOTICE = f"""\
Lanewise {__version__} wrote this directory. `lanewise emit` will undo changes to it.

Compile each .cc file under runtime/ and generated/ as C++20, with this directory and Highway 1.4 on
the include path, and link with -lhwy -pthread. Or give this directory to CMake.
"""

# Other people's flags will compile these files. Emitted ones start with this line already.
_STRICT_MATH = b'#include "runtime/strict_math.h"\n'


def vendor(
    specs: Sequence[Spec], library: str | None, directory: Path, c_interface: bool, python: bool
) -> None:
    """Without `specs`, emits the kernel library. Earlier libraries and parts there are kept."""
    if not (directory / _MARKER).is_file() and directory.exists() and any(directory.iterdir()):
        raise CommandError(f"{directory} holds other files; name a new directory with --output-dir")
    if not specs:
        specs = load_specs(sorted(_sources.ROOT.glob("dsl/kernels/*.kernel")))
        library = "kernels" if library is None else library
    library = library_name(specs, library)
    home = f"generated/{library}"

    python = python or (directory / "python").exists()
    parts = [*_sources.RUNTIME, *(_sources.PYTHON if python else [])]
    c_interface = c_interface or python or (directory / _sources.C_INTERFACE).exists()
    files = {_MARKER: _NOTICE.encode()}
    for place, content in _sources.read(parts).items():
        if c_interface or not place.startswith(f"{_sources.C_INTERFACE}/"):
            files[place] = _STRICT_MATH + content if place.endswith(".cc") else content
    for name, text in library_files(specs, library, home).items():
        files[f"generated/{name}" if name.endswith(".h") else f"{home}/{name}"] = text.encode()
    for spec in specs:
        files[f"{home}/{Path(spec.path).stem}.kernel"] = "\n".join(spec.lines).encode()

    _sources.update(directory, files, owned=[*parts, home])
    print(f"{directory}: the runtime, and library '{library}' in generated/{library}.h")
