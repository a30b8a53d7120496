"""usage: stage SITE MANIFEST SPEC...

Makes SITE/lanewise, a package that needs nothing of the checkout or the build environment.
MANIFEST maps paths in the package to the files that go there.
"""

import importlib.metadata
import json
import re
import sys
from pathlib import Path

from distribution.stubs import emit_stubs
from dsl.frontend import load

# `dsl` and `generators` are no names to claim in a user's site-packages.
_VENDORED_IMPORT = re.compile(rb"^( *from )(?=(?:dsl|generators)\b[\w.]* import )", re.MULTILINE)

# The loader would take any other version of Highway in the process for ours, if they shared a name.
# The two are of one length, so that one can replace the other in a string table.
_HIGHWAY, _OUR_HIGHWAY = "libhwy.so.1", "libhwylw.so"


def with_vendored_imports(module: bytes) -> bytes:
    return _VENDORED_IMPORT.sub(rb"\1lanewise._", module)


def _with_our_highway(binary: bytes) -> bytes:
    return binary.replace(f"{_HIGHWAY}\0".encode(), f"{_OUR_HIGHWAY}\0".encode())


def _installed(distribution: str, name: str) -> bytes:
    files = importlib.metadata.files(distribution) or []
    return next(file for file in files if file.name == name).read_binary()


def _licenses() -> dict[str, bytes]:
    """Those of the code that the package holds or is compiled from."""
    apache = _installed("ml_dtypes", "LICENSE")  # conda installs no copy with Highway or DLPack.
    robin_map = _installed("nanobind", "robin_map.h")
    return {
        "licenses/dlpack.txt": apache,
        "licenses/highway.txt": apache,
        "licenses/nanobind.txt": _installed("nanobind", "LICENSE"),
        "licenses/robin-map.txt": robin_map[: robin_map.index(b"*/") + 2],
    }


def main() -> None:
    site, manifest, *specs = map(Path, sys.argv[1:])
    files = _licenses()
    for place, source in json.loads(manifest.read_bytes()).items():
        files[place] = Path(source).read_bytes()
        if place.endswith((".py", ".pyi")) and not place.startswith("source/"):
            files[place] = with_vendored_imports(files[place])
    (extension,) = (place for place in files if place.endswith(".so"))
    if _HIGHWAY.encode() in files[extension]:  # It is not if Highway was built from source.
        files[extension] = _with_our_highway(files[extension])
        files[_OUR_HIGHWAY] = _with_our_highway(Path(sys.prefix, "lib", _HIGHWAY).read_bytes())
    files["kernels.pyi"] = emit_stubs(map(load, specs)).encode()
    for place, content in files.items():
        path = site / "lanewise" / place
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


if __name__ == "__main__":
    main()
