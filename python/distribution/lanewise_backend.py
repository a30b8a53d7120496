"""The PEP 517 backend: builds //python:site with ./bazelw, and zips it into a wheel."""

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_PROJECT = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
_VERSION = re.findall(
    r'^__version__ = "(.*)"$',
    (_ROOT / "python/lanewise/__init__.py").read_text(encoding="utf-8"),
    re.MULTILINE,
)[0]
_STEM = f"{_PROJECT['name']}-{_VERSION}"
_STABLE_ABI = sys.version_info >= (3, 12)  # nanobind cannot use that of Python 3.11.


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    name = f"{_STEM}-{_tag()}.whl"
    files = _build_package() | _dist_info()
    record = f"{_STEM}.dist-info/RECORD"
    rows = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in files.items()]
    files[record] = "".join([*rows, f"{record},,\n"]).encode()
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)  # With a fixed date, so that builds are reproducible.
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    for path, data in _dist_info().items():
        file = Path(metadata_directory, path)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)
    return f"{_STEM}.dist-info"


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Archives the files that git tracks."""
    name = f"{_STEM}.tar.gz"
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=_ROOT, text=True)
    with (
        tarfile.open(Path(sdist_directory, name), "w:gz") as archive,
        tempfile.NamedTemporaryFile(buffering=0) as metadata,
    ):
        for path in filter(None, listing.split("\0")):
            archive.add(_ROOT / path, f"{_STEM}/{path}")
        metadata.write(_metadata().encode())
        archive.add(metadata.name, f"{_STEM}/PKG-INFO")
    return name


def _tag() -> str:
    if (sys.platform, sys.implementation.name) != ("linux", "cpython") or "t" in sys.abiflags:
        sys.exit("Lanewise needs Linux, and a CPython that has the GIL")
    python = "cp312-abi3" if _STABLE_ABI else "cp311-cp311"
    return f"{python}-manylinux_2_35_{platform.machine()}"


def _metadata() -> str:
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {_PROJECT['name']}",
        f"Version: {_VERSION}",
        f"Summary: {_PROJECT['description']}",
        f"Requires-Python: {_PROJECT['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in _PROJECT["dependencies"]),
    ]
    return "\n".join(fields) + "\n"


def _dist_info() -> dict[str, bytes]:
    scripts = "".join(f"{name} = {entry}\n" for name, entry in _PROJECT["scripts"].items())
    texts = {
        "METADATA": _metadata(),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: lanewise\nRoot-Is-Purelib: false\n"
        f"Tag: {_tag()}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }
    return {f"{_STEM}.dist-info/{name}": text.encode() for name, text in texts.items()}


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def _build_package() -> dict[str, bytes]:
    # pip's settings for this interpreter would break the environment's.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    with tempfile.TemporaryDirectory(prefix="lanewise-") as scratch:
        bazel = [str(_ROOT / "bazelw")]
        if not (_ROOT / "bazel-bin").exists():  # Perhaps pip's own clone: leave nothing behind.
            bazel += ["--batch", f"--output_base={scratch}/bazel"]
        flags = [f"--symlink_prefix={scratch}/link-"]
        if not _STABLE_ABI:
            headers = _copy_python_headers(Path(scratch, "headers"))
            flags += ["--define=python_abi=exact", f"--repo_env=LANEWISE_PYTHON_HEADERS={headers}"]
        build = [*bazel, "build", *flags, "//python:site"]
        if subprocess.run(build, cwd=_ROOT, env=environment, check=False).returncode != 0:
            sys.exit("./bazelw could not build Lanewise; docs/building.md says what it needs")
        site = Path(scratch, "link-bin/python/site")
        files = sorted(file for file in site.rglob("*") if file.is_file() and file.suffix != ".pyc")
        return {str(file.relative_to(site)): file.read_bytes() for file in files}


def _copy_python_headers(copy: Path) -> Path:
    include = Path(sysconfig.get_path("include"))
    if not (include / "Python.h").exists():
        sys.exit(f"{include} lacks Python.h: install Python's headers, or use Python 3.12 or later")
    shutil.copytree(include, copy)
    # Debian's pyconfig.h only includes this one, which the toolchain would not find.
    debian = include.parent / (sysconfig.get_config_var("MULTIARCH") or "") / include.name
    if (debian / "pyconfig.h").exists():
        shutil.copy(debian / "pyconfig.h", copy)
    return copy
