"""The cache of compiled kernels."""

import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import lanewise as lw
from lanewise import _cache, _compiler


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.delenv("LANEWISE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "lanewise/kernels"


def test_is_private(cache):
    entry = _cache.find_or_make("key", lambda: b"code")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, entry)] == [0o700, 0o600]
    cache.chmod(0o777)
    with pytest.raises(lw.CompileError, match=r"other users can write.*LANEWISE_CACHE"):
        _compiler.shared_object("", [])


@pytest.mark.parametrize("length", [0, 3, 35])
def test_replaces_a_damaged_entry(length):
    entry = _cache.find_or_make("key", lambda: b"code")
    assert _cache.find_or_make("key", pytest.fail) == entry
    entry.write_bytes(entry.read_bytes()[:length])
    assert _cache.find_or_make("key", lambda: b"again").read_bytes().startswith(b"again")


def test_an_interrupted_build_leaves_nothing(cache):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _cache.find_or_make("key", interrupt)
    assert not list(cache.iterdir())


def test_racing_builders_each_see_a_whole_entry(cache):
    content, barrier = bytes(2**20), threading.Barrier(8)

    def make():
        barrier.wait()
        return content

    with ThreadPoolExecutor(8) as pool:
        seen = set(pool.map(lambda _: _cache.find_or_make("key", make).read_bytes(), range(8)))
    (entry,) = cache.iterdir()
    assert seen == {entry.read_bytes()}
    assert entry.read_bytes().startswith(content)


def test_the_key_has_all_that_decides_the_code(monkeypatch, tmp_path):
    header = tmp_path / "include/header.h"
    header.parent.mkdir()
    monkeypatch.setattr(_compiler, "_INCLUDE", header.parent)
    monkeypatch.setattr(_compiler, "_compile", lambda command, source: b"code")

    def entry(source="", flags=(), text="", cxx="clang++", version="1"):
        header.write_text(text)
        _compiler._headers_digest.cache_clear()
        monkeypatch.setenv("CXX", cxx)
        monkeypatch.setattr(_compiler, "__version__", version)
        return _compiler.shared_object(source, flags)

    assert entry() == entry()
    changes = {"source": ";", "flags": ["-DA"], "text": ";", "cxx": "clang++ -g", "version": "2"}
    for name, value in changes.items():
        assert entry(**{name: value}) != entry(), name
    _compiler._headers_digest.cache_clear()
