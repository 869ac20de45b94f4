"""Opens the window from a script or a notebook."""

import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any, Unpack

from explorer.api.export import SETTINGS, build_project
from explorer.api.keywords import ExportKeywords, reject_unknown_keywords
from explorer.core.errors import InputError
from explorer.core.jobs import run_to_completion
from explorer.core.paths import PROJECT_SUFFIX, get_transfer_directory
from explorer.project import Project
from explorer.project.archive import write_project

_POLL_INTERVAL_SECONDS = 0.05


@reject_unknown_keywords(SETTINGS)
def show(
    graph: Any,
    view: str | None = None,
    *,
    block: bool | None = None,
    **settings: Unpack[ExportKeywords],
) -> "subprocess.Popen[bytes]":
    """Open a graph, a project or a result in the window, which runs in a separate process.

    Args:
        graph: Anything that `load` accepts, a project file, or the result of another function.
        view: The name of the view to show.
        block: Whether to wait until the window is closed. By default a script waits, and an
            interactive session does not.
        **settings: The settings of the view and of its job, as for `export`.

    Returns:
        The window's process.

    Raises:
        InputError: If the process exits before it has read the project.

    Example:
        >>> show("karate", "wl", rounds=2)  # doctest: +SKIP
    """
    project, _ = build_project(graph, view, node=None, settings=settings, progress=None)
    path = _write_transfer_file(project)
    process = subprocess.Popen([sys.executable, "-P", "-m", "explorer", path])
    try:
        # The window deletes the file after reading it.
        while path.exists() and process.poll() is None:
            time.sleep(_POLL_INTERVAL_SECONDS)
        if path.exists():
            raise InputError("the window could not open; see standard error for the cause")
    finally:
        path.unlink(missing_ok=True)
    if block is None:
        block = not hasattr(sys, "ps1")  # only an interactive interpreter defines a prompt
    if block:
        process.wait()
    return process


def _write_transfer_file(project: Project) -> Path:
    """Write `project` to a new file in the transfer directory, and return its path."""
    directory = get_transfer_directory()
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}"
    return run_to_completion(write_project(project, path))
