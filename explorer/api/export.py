"""Writes a view, its data, a model's weights or a whole project."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Unpack

from explorer.api.display_state import Displayable, DisplayState
from explorer.api.keywords import ExportKeywords, reject_unknown_keywords
from explorer.api.load import is_project_path, load
from explorer.api.output_checks import (
    check_output_format,
    check_output_path,
    is_input_project,
    merge_into_stored,
)
from explorer.api.run_config import reject_captured_model
from explorer.api.setting_checks import (
    reject_foreign_settings,
    reject_ignored_settings,
    reject_unknown_runs,
)
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.paths import WEIGHTS_SUFFIX
from explorer.core.settings import Settings
from explorer.exporters import CSV_SUFFIX, GRAPHML_SUFFIX, LATEX_SUFFIX
from explorer.exporters.outputs import write_output
from explorer.project import Project
from explorer.project.archive import read_project
from explorer.project.graph_settings import get_collection_defaults
from explorer.training.config import ModelPairSettings, get_default_depth
from explorer.views import DEFAULT_VIEW_NAME, find_view_for_suffix, get_default_settings, get_view
from explorer.views.common.scene import Computation
from explorer.views.common.view import View

SETTINGS = get_default_settings()
_SUFFIXES_WITHOUT_FIGURE = (LATEX_SUFFIX, GRAPHML_SUFFIX, WEIGHTS_SUFFIX)


@dataclass(frozen=True)
class ExportResult:
    """The result of `export`.

    Attributes:
        path: The written file.
        summary: The figure's caption or a description of the content, followed by any warning.
    """

    path: Path
    summary: str

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""
        return {"path": str(self.path), "summary": self.summary}

    def __str__(self) -> str:
        return f"{self.summary}\nWrote {self.path}"


@reject_unknown_keywords(SETTINGS)
def export(
    graph: Any,
    out: str | os.PathLike[str],
    view: str | None = None,
    *,
    node: str | int | None = None,
    data: Literal["figure", "nodes"] = "figure",
    progress: ProgressCallback | None = None,
    **settings: Unpack[ExportKeywords],
) -> ExportResult:
    """Write a view as the window shows it, after training any runs that it lacks.

    Args:
        graph: Anything that `load` accepts, a project file, or the result of another function.
        out: The output file. Its suffix selects the format: .pdf, .svg, .png, .gif, .mp4, .csv,
            .tex, .graphml, .weights or .hopscope.
        view: The view's name. By default, the view of a project or a result; otherwise "sweep"
            for .tex, "train" for .weights, and "smoothing" for the other formats.
        node: The id or name of the node to select.
        data: The content of a CSV file: the plotted values, or one row for each node.
        progress: Called with each progress update.
        **settings: The settings of the view and of its job, and the page settings such as `paper`
            and `panel`.

    Returns:
        The path and a summary of the content.

    Raises:
        InputError: If `out` cannot be written without data loss, or a setting has no effect.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     export("karate", f"{directory}/nodes.csv", "overview", data="nodes").summary
        'By node: label, split, wl color.'
    """
    path = Path(out).expanduser()
    check_output_path(path)
    if data not in ("figure", "nodes"):
        raise InputError(f"data must be figure or nodes, not {data!r}")
    if not (view or is_project_path(graph) or isinstance(graph, Displayable)):
        view = find_view_for_suffix(path.suffix.lower())
    project, results = build_project(
        graph, view, node, settings, progress, output_path=path, data=data
    )
    summary = run_to_completion(write_output(project, path, data, results), progress)
    return ExportResult(path, str(summary))


def build_project(
    source: Any,
    view: str | None,
    node: str | int | None,
    settings: Mapping[str, Any],
    progress: ProgressCallback | None,
    output_path: Path | None = None,
    data: str = "figure",
) -> tuple[Project, dict[Computation, Any]]:
    """Build the project that shows `source`, and run the job whose result its view lacks.

    Args:
        source: Anything that `load` accepts, a project file, or a result.
        view: The view's name; by default, that of `source`.
        node: The id or name of the node to select.
        settings: The settings that the user passed. A value of None is ignored.
        progress: Called with each progress update.
        output_path: The file that will be written, which is checked before the job runs.
        data: The content of that file if it is a CSV file.

    Returns:
        The project, and the results of its view's computations that are already known.
    """
    overrides = {name: value for name, value in settings.items() if value is not None}
    results: dict[Computation, Any] = {}
    if isinstance(source, Displayable):
        project = _restore_project(source.display_state)
        for (function, arguments), result in source.display_state.computation_results.items():
            results[Computation(function, arguments)] = result
    elif is_project_path(source):
        project = run_to_completion(read_project(Path(source).expanduser()), progress)
    else:
        project = _create_project(source, get_view(view or DEFAULT_VIEW_NAME), overrides, progress)

    if view is not None and view != project.view:
        project = replace(project, view=view).with_settings(panel=0)  # panels differ by view
    project = project.with_settings(**overrides)
    reject_foreign_settings(get_view(project.view), project.settings, overrides)
    if output_path:
        project = _prepare_output(project, output_path, is_project_path(source))
    shows_figure = output_path is None or _contains_figure(output_path, data)
    run_to_completion(reject_ignored_settings(project, overrides, shows_figure, results), progress)

    if node is not None:
        project = _select_node(project, node)
    project = _run_missing_job(project, progress)
    reject_unknown_runs(project, overrides)
    return project, results


def _restore_project(state: DisplayState) -> Project:
    """Return the project that displays a result."""
    setting_names = SETTINGS.to_dict().keys()
    values = {
        name: value
        for name, value in state.settings.items()
        if name in setting_names and value is not None
    }
    project = Project(state.graph, state.view, SETTINGS.with_values(**values))
    return replace(project, **state.project_fields)


def _create_project(
    source: Any, view: View, overrides: Mapping[str, Any], progress: ProgressCallback | None
) -> Project:
    """Load `source` into a project without results."""
    settings = SETTINGS.with_values(**overrides)
    reject_foreign_settings(view, settings, overrides)  # before a large file is read
    graph = load(source, progress=progress)
    if not view.supports_captured_model:
        reject_captured_model(graph, overrides.get("first"))
    defaults = _get_dependent_defaults(graph, view, settings, overrides.get("preset"))
    defaults = {name: value for name, value in defaults.items() if name not in overrides}
    return Project(graph, view.name, settings.with_values(**defaults))


def _get_dependent_defaults(
    graph: Graph, view: View, settings: Settings, preset: str | None
) -> dict[str, Any]:
    """Return the defaults that depend on the kind of `graph` or on a given `preset`."""
    defaults: dict[str, Any] = {}
    if preset is not None:
        models = settings[ModelPairSettings].models
        defaults["depth"] = max(get_default_depth(model, preset) for model in models)
    if graph.collection:
        defaults |= get_collection_defaults(graph)
        defaults |= view.collection_defaults
    if graph.activations:
        defaults |= view.capture_defaults
    return defaults


def _prepare_output(project: Project, path: Path, is_from_project_file: bool) -> Project:
    """Check `path`, and add its stored results to `project` if it is the input project."""
    assert project.graph
    check_output_path(path, project.graph)
    check_output_format(path, project)
    if is_input_project(path, project.graph):
        return merge_into_stored(path, project, keep_stored_settings=not is_from_project_file)
    return project


def _contains_figure(path: Path, data: str) -> bool:
    """Return whether the content of the output file depends on the view's figure."""
    suffix = path.suffix.lower()
    if suffix == CSV_SUFFIX:
        return data != "nodes"
    return suffix not in _SUFFIXES_WITHOUT_FIGURE


def _select_node(project: Project, node: str | int) -> Project:
    assert project.graph
    node_indices = project.graph.find_nodes(str(node), exact=True)
    if len(node_indices) == 0:
        raise InputError(f"no node has the id or name {node!r}")
    return project.with_selection(node_indices[:1])


def _run_missing_job(project: Project, progress: ProgressCallback | None) -> Project:
    """Return `project` with the job result that its view shows, if it has none yet."""
    view = get_view(project.view)
    job = view.get_missing_job(project.build_scene())
    if job is None:
        return project
    scene = project.with_settings(**view.required_job_settings).build_scene()
    # Unlike `Project.with_result`, this keeps the settings that select a run and an epoch.
    changes: dict[str, Any] = {job.result_field: run_to_completion(job.create_job(scene), progress)}
    return replace(project, **changes)
