"""Read and write `.hopscope` and `.weights` files: zip archives of `project.json` and arrays."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from explorer.core.columns import STRING_DTYPE
from explorer.core.errors import InputError
from explorer.core.jobs import Job, Progress, raise_if_canceled
from explorer.core.paths import write_atomically
from explorer.formats.archives import check_zip_file
from explorer.formats.error_context import add_path_to_errors
from explorer.project import Project
from explorer.project.migrations import migrate_document
from explorer.project.schema.serialization import ARRAY_DIRECTORY, decode_content, encode_content
from explorer.project.schema.validation import validate_project

VERSION = 2
_DOCUMENT_NAME = "project.json"
_RECORDED_LIBRARIES = ("hopscope", "numpy", "scipy", "numba", "torch")
# What zipfile, json, numpy and the codecs raise for a truncated, corrupted or edited file.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    AssertionError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Archive(NamedTuple):
    """A decoded file.

    Attributes:
        kind: "project" or "weights".
        content: The `Project` or the `ModelCheckpoint`.
    """

    kind: str
    content: Any


@dataclass(frozen=True)
class _CancelableWriter:
    """A file wrapper that checks for cancellation before each chunk of a large array."""

    file: IO[bytes]

    def write(self, data: bytes) -> int:
        raise_if_canceled()
        return self.file.write(data)


def write_archive(content: Any, kind: str, path: Path) -> Job[Path]:
    """Write `content` atomically in the current format version, and return `path`.

    Args:
        content: A `Project` or a `ModelCheckpoint`.
        kind: "project" or "weights", respectively.
        path: The file to create or replace.
    """
    message = f"Saving {path.name}"
    yield Progress(message, 0.0)
    encoded = encode_content(content)
    document = {
        "format": kind,
        "version": VERSION,
        "content": encoded.root,
        "made with": {name: metadata.version(name) for name in _RECORDED_LIBRARIES},
    }
    with write_atomically(path) as temporary_path:
        with zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_DOCUMENT_NAME, json.dumps(document, allow_nan=False))
            for index, (file_name, array) in enumerate(encoded.arrays.items()):
                yield Progress(message, index / len(encoded.arrays))
                _write_array(archive, file_name, array)
        yield Progress(message, 1.0)  # The last cancellation point before `path` is replaced.
    return path


def write_project(project: Project, path: Path) -> Job[Path]:
    """Write `project` atomically, and return `path`."""
    return write_archive(project, "project", path)


def _write_array(archive: zipfile.ZipFile, file_name: str, array: np.ndarray) -> None:
    # A bare ZipInfo disables compression. float32 data barely compresses, and deflating it takes
    # longer than the rest of the save.
    member = zipfile.ZipInfo(file_name) if array.dtype == np.float32 else file_name
    with archive.open(member, "w", force_zip64=True) as file:
        if file_name.endswith(".json"):
            file.write(json.dumps(array.tolist()).encode())
        else:
            np.lib.format.write_array(_CancelableWriter(file), array, allow_pickle=False)


def read_archive(path: Path) -> Job[Archive]:
    """Read a project or a weights file of the current or an older format version.

    Raises:
        InputError: If the file is damaged or has a newer format version.
    """
    message = f"Reading {path.name}"
    yield Progress(message, 0.0)
    with add_path_to_errors(path):
        check_zip_file(path)
        with _convert_corruption_errors(), zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_DOCUMENT_NAME))
            if document["version"] <= VERSION:
                arrays = yield from _read_arrays(archive, message)
                return _decode_document(document, arrays)
        # Raised outside `_convert_corruption_errors`, because a newer file is not damaged.
        raise InputError(
            f"a newer Hopscope saved this file in format version {document['version']}; "
            f"the latest supported version is {VERSION}"
        )


def read_project(path: Path) -> Job[Project]:
    """Read a `.hopscope` file.

    Raises:
        InputError: If the file is damaged, has a newer format version, or is not a project.
    """
    archive = yield from read_archive(path)
    if archive.kind != "project":
        raise InputError(f"{path.name} contains {archive.kind}, not a project")
    if archive.content.graph.source:
        archive.content.graph.source.raw_graph.input_paths = (path.absolute(),)
    return archive.content


def _read_arrays(archive: zipfile.ZipFile, message: str) -> Job[dict[str, np.ndarray]]:
    """Return all arrays of `archive` by file name, reporting progress with `message`."""
    file_names = [name for name in archive.namelist() if name.startswith(ARRAY_DIRECTORY)]
    arrays = {}
    for index, file_name in enumerate(file_names):
        yield Progress(message, index / len(file_names))
        with archive.open(file_name) as file:
            if file_name.endswith(".json"):
                arrays[file_name] = np.array(json.load(file), STRING_DTYPE)
            elif not file_name.endswith("/"):
                arrays[file_name] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _decode_document(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Archive:
    migrate_document(document, VERSION)
    content = decode_content(document["content"], arrays)
    if document["format"] == "project":
        validate_project(content)
    return Archive(kind=document["format"], content=content)


@contextmanager
def _convert_corruption_errors() -> Iterator[None]:
    """Convert the exceptions that a damaged file causes to an `InputError`."""
    try:
        yield
    except _CORRUPTION_ERRORS as error:
        reason = f" ({error})" if isinstance(error, InputError) else ""
        raise InputError(f"the file is damaged or is not a Hopscope file{reason}") from error
