"""Checks, before any slow work starts, that an output can be written without data loss."""

from dataclasses import replace
from pathlib import Path

from explorer import exporters
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import run_to_completion
from explorer.core.paths import PROJECT_SUFFIX, WEIGHTS_SUFFIX, is_same_file
from explorer.project import Project
from explorer.project.archive import read_project
from explorer.project.merging import merge_results
from explorer.views import get_default_settings, get_view


def is_input_project(path: Path, graph: Graph) -> bool:
    """Return whether `path` is the project file that `graph` was read from."""
    return path.suffix.lower() == PROJECT_SUFFIX and any(
        input_path.suffix.lower() == PROJECT_SUFFIX and is_same_file(path, input_path)
        for input_path in graph.input_paths
    )


def merge_into_stored(path: Path, project: Project, keep_stored_settings: bool) -> Project:
    """Return `project` with the results of the project file at `path` added.

    Args:
        path: The project file that `project` will replace.
        project: The project to write.
        keep_stored_settings: Whether to also keep the stored selection and cameras, and the stored
            value of each setting that has its default in `project`.

    Raises:
        InputError: If a stored result would be lost.
    """
    stored = run_to_completion(read_project(path))
    try:
        merged = merge_results(stored, project)
    except InputError as error:
        raise InputError(f"{path}: {error}; write the output to another file") from error
    if not keep_stored_settings:
        return merged
    defaults = get_default_settings().to_dict()
    changes = {
        name: value for name, value in project.settings.to_dict().items() if value != defaults[name]
    }
    settings = stored.settings.with_values(**changes)
    return replace(merged, settings=settings, selection=stored.selection, cameras=stored.cameras)


def check_output_path(path: Path, graph: Graph | None = None) -> None:
    """Raise InputError if `path` cannot be written, or is an input file of `graph`."""
    if graph is None or is_input_project(path, graph):
        exporters.check_output_path(path)
    else:
        exporters.check_output_path(path, input_paths=graph.input_paths)


def check_output_format(path: Path, project: Project) -> None:
    """Raise InputError if the view of `project` cannot be written in the format of `path`."""
    view = get_view(project.view)
    job = view.get_result_job(project.graph)
    suffix = path.suffix.lower()
    is_collection = bool(project.graph and project.graph.collection)
    if suffix == exporters.LATEX_SUFFIX:
        if not project.sweep and not (job and suffix in job.output_suffixes):
            raise InputError(f"{path.name}: a LaTeX table requires a sweep, and none has been run")
    elif suffix == WEIGHTS_SUFFIX and is_collection:
        raise InputError(f"{path.name}: a cross-validation on a collection stores no weights")
    elif suffix in exporters.ANIMATION_SUFFIXES:
        # A timeline over a job's result steps through the epochs or layers of node-level runs.
        if not view.timeline or (is_collection and view.requires_job_result(project.settings)):
            raise InputError(f"{path.name}: view={view.name!r} has no timeline to animate")
        from explorer.exporters.animation import check_encoder

        check_encoder(path)


def check_result_output(path: Path, graph: Graph, view: str) -> None:
    """Raise InputError if `path` cannot take the result of the job of `view` on `graph`."""
    project = Project(graph, view)
    check_output_path(path, graph)
    check_output_format(path, project)
    if not is_input_project(path, graph):
        return
    merged = merge_into_stored(path, project, keep_stored_settings=False)
    job = get_view(view).get_result_job(graph)
    if job and not job.archives_runs and job.has_result(merged.build_scene()):
        raise InputError(
            f"{path}: the project already has a {job.result_name}; write the output to another file"
        )
