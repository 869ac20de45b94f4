import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import pytest

import explorer


@pytest.fixture(autouse=True)
def isolate_cache_directory(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOPSCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def karate():
    return explorer.load("karate")


@pytest.fixture(scope="session")
def blocks():
    return explorer.load("blocks")


@pytest.fixture
def write(tmp_path):
    """Return a function that writes text or bytes to a temporary file and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
