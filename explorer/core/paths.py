"""Application directories and atomic file writes."""

import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from explorer.core.errors import InputError

PROJECT_SUFFIX = ".hopscope"
WEIGHTS_SUFFIX = ".weights"
_STAGING_PREFIX = ".hopscope-"
# The prefix, an optional host and process id, and the random part that `tempfile` adds.
_STAGING_NAME = re.compile(r"\.hopscope-([0-9a-f]{8}-\d+-)?[a-z0-9_]{8}")
_MAX_STAGING_SECONDS = 24 * 3600
_DIRECTORY_VARIABLE = "HOPSCOPE_CACHE"  # overrides both the cache and the state directory


def get_cache_directory() -> Path:
    """Return the directory for files that can be computed or downloaded again."""
    import platformdirs  # training runs without this dependency

    return Path(os.environ.get(_DIRECTORY_VARIABLE) or platformdirs.user_cache_dir("hopscope"))


def get_state_directory() -> Path:
    """Return the directory for the window's preferences and for unsaved work."""
    import platformdirs

    return Path(os.environ.get(_DIRECTORY_VARIABLE) or platformdirs.user_state_dir("hopscope"))


def get_transfer_directory() -> Path:
    """Return the directory for the temporary projects that a script passes to a window."""
    return get_state_directory() / "handed over"


def is_same_file(first: Path, second: Path) -> bool:
    """Return whether both paths lead to one existing file, through any symbolic or hard link."""
    try:
        return first.samefile(second)
    except OSError:
        return False


class FileVersion(NamedTuple):
    """The file attributes that change when another program writes or replaces a file."""

    inode: int
    size: int
    modified_ns: int


def get_file_version(path: Path) -> FileVersion | None:
    """Return the current version of the file at `path`, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return FileVersion(inode=status.st_ino, size=status.st_size, modified_ns=status.st_mtime_ns)


def _get_host_prefix() -> str:
    return f"{_STAGING_PREFIX}{zlib.crc32(platform.node().encode()):08x}-"


def _is_abandoned(staging_directory: Path) -> bool:
    """Return whether the process that created `staging_directory` has ended."""
    import psutil

    if match := re.match(rf"{re.escape(_get_host_prefix())}(\d+)-", staging_directory.name):
        return not psutil.pid_exists(int(match[1]))
    # The process of another host cannot be looked up.
    return time.time() - staging_directory.stat().st_mtime > _MAX_STAGING_SECONDS


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield a hidden temporary directory in `parent`, after removing those of killed processes."""
    for directory in parent.glob(f"{_STAGING_PREFIX}*"):
        with suppress(OSError):
            if _STAGING_NAME.fullmatch(directory.name) and _is_abandoned(directory):
                shutil.rmtree(directory)
    prefix = f"{_get_host_prefix()}{os.getpid()}-"
    with tempfile.TemporaryDirectory(dir=parent, prefix=prefix) as directory_name:
        yield Path(directory_name)


def check_writable(path: Path, input_paths: Iterable[Path] = ()) -> None:
    """Raise InputError if `path` cannot be written, or is one of the files in `input_paths`."""
    for input_path in input_paths:
        if is_same_file(path, input_path):
            raise InputError(
                f"{path}: the output would replace the input file {input_path}; choose another name"
            )
    target = path.resolve()
    try:
        if not target.parent.is_dir():
            raise InputError(f"{path}: the directory {target.parent} does not exist")
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: this is a directory or a device, not a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{path}: the file is read-only")
        with create_staging_directory(target.parent) as directory:
            (directory / path.name).write_bytes(b"\0")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block raises no exception."""
    target = path.resolve()
    try:
        with create_staging_directory(target.parent) as directory:
            staged_path = directory / path.name
            yield staged_path
            with staged_path.open("rb+") as file:
                os.fsync(file.fileno())  # or a power failure could leave an empty file
            if target.exists():
                shutil.copymode(target, staged_path)
            staged_path.replace(target)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
