"""usage: from_source PACKAGE HIGHWAY SPEC...

Fills PACKAGE with all of the Python package but its extension module, for a build with CMake.
HIGHWAY is the directory that holds hwy/highway.h.
"""

import sys
from pathlib import Path

from distribution.stage import with_vendored_imports
from distribution.stubs import emit_stubs
from dsl.frontend import load
from lanewise import _sources


def main() -> None:
    package, highway, *specs = map(Path, sys.argv[1:])
    files = {"kernels.pyi": emit_stubs(map(load, specs)).encode()}
    for place, content in _sources.read([*_sources.RUNTIME, *_sources.PYTHON]).items():
        files[f"source/{place}"] = content
        if place.startswith("python/lanewise/"):
            files[place.removeprefix("python/lanewise/")] = with_vendored_imports(content)
        elif place.startswith(("dsl/", "generators/")):
            files[f"_{place}"] = with_vendored_imports(content)
        elif place.startswith(("runtime/", "harness/")) and place.endswith(".h"):
            files[f"include/{place}"] = content
    for header in [*highway.glob("hwy/*.h"), *highway.glob("hwy/ops/*.h")]:
        files[f"include/{header.relative_to(highway)}"] = header.read_bytes()
    _sources.update(package, files, owned=["."])


if __name__ == "__main__":
    main()
