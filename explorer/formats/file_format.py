"""The declaration of a file format, and the table preview that a reader reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job
from explorer.core.raw_graph import RawGraph


@dataclass(frozen=True)
class FileFormat:
    """A file format. A reader module declares one as `FORMAT`.

    Attributes:
        title: The name in messages and file dialogs.
        patterns: Glob patterns for the lower-case file name.
        read_graph: The job that reads a file.
        signature: A regular expression that matches the start of a file; empty if there is none.
        get_dataset_name: For a multi-file format, returns a name that is equal for the files of
            one dataset, or "" for a file that matches `patterns` but belongs to none.
        companion_globs: Glob patterns for the further files that `read_graph` opens, relative to
            the dataset's directory.
    """

    title: str
    patterns: tuple[str, ...]
    read_graph: Callable[[Path, ImportOptions], Job[RawGraph]]
    signature: bytes = b""
    get_dataset_name: Callable[[Path], str] | None = None
    companion_globs: tuple[str, ...] = ()


@dataclass(frozen=True)
class TablePreview:
    """The first rows of a table. A reader yields it as a partial result, before validation.

    Attributes:
        kind: What the table contains.
        title: The name of the file or sheet; empty for the attributes of a non-tabular file.
        columns: The column names.
        rows: The cells as strings.
        roles: Maps a column name to its role, such as "source", "weight" or "id".
    """

    kind: Literal["edges", "nodes", "matrix"]
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    roles: dict[str, str] = field(default_factory=dict)
