"""Extraction of archives and compressed files, within the size limits."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from explorer.core.errors import InputError
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits

DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", *DECOMPRESSORS)
MAX_ARCHIVE_DEPTH = 3
MAX_ARCHIVE_MEMBERS = 100_000

_CHUNK_BYTES = 2**22
_EXTRACTION_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
)


def check_zip_file(path: Path) -> None:
    """Validate a zip-based file, such as .npz or .xlsx, before a library extracts it.

    Raises:
        InputError: If it is not a valid zip file, or its uncompressed size exceeds `MAX_BYTES`.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            check_size_limits(byte_count=sum(member.file_size for member in archive.infolist()))
    except (zipfile.BadZipFile, UnicodeError, NotImplementedError) as error:
        raise InputError(f"the file is corrupt, truncated, or not a {path.suffix} file") from error


def extract_archive(path: Path, output_directory: Path) -> Job[list[Path]]:
    """Extract the regular files of an archive, or the content of a compressed file.

    Args:
        path: A file with one of the `ARCHIVE_SUFFIXES`.
        output_directory: The destination. No member is written outside it.

    Returns:
        The paths of the extracted files.

    Raises:
        InputError: If the archive is corrupt, or exceeds `MAX_BYTES` or `MAX_ARCHIVE_MEMBERS`.
    """
    output_paths: list[Path] = []
    byte_count = 0
    try:
        for member_name, stream in _iter_members(path):
            components = _sanitize_member_name(member_name)
            with stream:
                if not components or "__MACOSX" in components:
                    continue
                if len(output_paths) == MAX_ARCHIVE_MEMBERS:
                    raise InputError(
                        f"the archive is over the limit of {MAX_ARCHIVE_MEMBERS:,} files"
                    )
                output_path = output_directory.joinpath(*components)
                output_paths.append(output_path)
                output_path.parent.mkdir(parents=True, exist_ok=True)
                with output_path.open("wb") as file:
                    while chunk := stream.read(_CHUNK_BYTES):
                        byte_count += len(chunk)
                        check_size_limits(byte_count=byte_count)
                        file.write(chunk)
                        yield Progress(f"Extracting {output_path.name}")
    except _EXTRACTION_ERRORS as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path.name}: cannot extract the archive: {reason}") from error
    return output_paths


def decompress_file(path: Path, output_directory: Path) -> Job[Path]:
    """Return `path` or, if it is compressed, its content extracted to `output_directory`.

    Raises:
        InputError: If `path` is an archive that does not contain exactly one file.
    """
    if path.suffix.lower() not in ARCHIVE_SUFFIXES:
        return path
    output_paths = yield from extract_archive(path, output_directory)
    if len(output_paths) != 1:
        raise InputError(f"{path.name}: expected 1 file in the archive, got {len(output_paths)}")
    return output_paths[0]


def _iter_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and stream of each regular file.

    Links are skipped, because they could point outside the output directory.
    """
    suffixes = "".join(path.suffixes[-2:]).lower()
    if suffixes.endswith(".zip"):
        check_zip_file(path)
        with zipfile.ZipFile(path) as zip_file:
            for entry in zip_file.infolist():
                if not entry.is_dir():
                    yield entry.filename, zip_file.open(entry)
    elif suffixes.startswith(".tar.") or suffixes.endswith((".tar", ".tgz")):
        with tarfile.open(path) as tar_file:
            for member in tar_file:
                check_size_limits(byte_count=member.offset + member.size)
                stream = tar_file.extractfile(member) if member.isfile() else None
                if stream:
                    yield member.name, stream
    else:
        yield path.stem, DECOMPRESSORS[path.suffix.lower()](path)


def _sanitize_member_name(name: str) -> list[str]:
    """Split `name` into relative path components, without parent references or drive colons."""
    components = name.replace("\\", "/").split("/")
    return [component.replace(":", "_") for component in components if component.strip(". ")]
