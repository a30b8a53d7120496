"""`lanewise emit`."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from dsl.diagnostics import SpecError
from dsl.ir import Spec
from generators.interface import emit_header
from generators.source import emit_source
from lanewise._command.specs import CommandError, RejectedSpecsError


def emit(specs: Sequence[Spec], library: str | None, directory: Path) -> None:
    """Writes LIBRARY.h and a source for each spec: all of them, or none."""
    files = library_files(specs, library_name(specs, library))
    for name in files:
        if (directory / name).is_dir():
            raise CommandError(f"cannot write {directory / name}: it is a directory")
    try:
        _write(files, directory)
    except OSError as error:
        raise CommandError(f"cannot write into {directory}: {error.strerror}") from None
    print(*(directory / name for name in files), sep="\n")


def library_name(specs: Sequence[Spec], library: str | None) -> str:
    if library is None:
        library = re.sub(r"[^\w-]", "_", Path(specs[0].path).stem)
    if not re.fullmatch(r"[\w-]+", library):
        raise CommandError(f"a library's name has letters, digits, '_' and '-'; got {library!r}")
    return library


def library_files(specs: Sequence[Spec], library: str, home: str = "") -> dict[str, str]:
    """`home` is the sources' directory as an #include names it, if that is known."""
    try:
        files = {f"{library}.h": emit_header(specs, library)}
    except SpecError as error:
        raise RejectedSpecsError(str(error)) from None
    for spec in specs:
        name = f"{Path(spec.path).name}.cc"
        if name in files:
            raise CommandError(f"two specs would both be emitted as {name}; rename one")
        files[name] = emit_source(spec, library, include_path=home and f"{home}/{name}")
    return files


def _write(files: dict[str, str], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory, prefix=".lanewise-") as staging:
        for name, text in files.items():
            Path(staging, name).write_text(text, encoding="utf-8")
        for name in files:
            Path(staging, name).replace(directory / name)
