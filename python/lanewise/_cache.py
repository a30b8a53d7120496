"""The user's cache of compiled kernels.

An entry appears by an atomic rename, so processes need no lock. It ends with a checksum, which the
loader ignores, so one that a crash has cut short is built again instead of being run.
"""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    if chosen := os.environ.get("LANEWISE_CACHE"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "lanewise", "kernels").absolute()


def find_or_make(key: str, make: Callable[[], bytes]) -> Path:
    """Returns the file for `key`, which starts with what `make` returned. Raises OSError."""
    entry = _private_directory() / f"{hashlib.sha256(key.encode()).hexdigest()}.so"
    if not _is_whole(entry):
        content = make()
        with tempfile.TemporaryDirectory(dir=entry.parent, prefix="partial-") as partial:
            file = Path(partial, entry.name)
            file.touch(mode=0o600)
            file.write_bytes(content + hashlib.sha256(content).digest())
            file.replace(entry)
    return entry


def _private_directory() -> Path:
    """Whoever can write to the cache can run code in this process."""
    path = directory()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = path.stat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(f"other users can write to {path}")
    return path


def _is_whole(entry: Path) -> bool:
    try:
        content = entry.read_bytes()
    except FileNotFoundError:
        return False
    return hashlib.sha256(content[:-_CHECKSUM_BYTES]).digest() == content[-_CHECKSUM_BYTES:]
