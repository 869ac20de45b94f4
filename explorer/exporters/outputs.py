"""Writes a project in the output format that a path's suffix selects."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.columns import Categories, Column
from explorer.core.errors import InputError
from explorer.core.figure import Figure
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, drop_partial_results
from explorer.core.paths import PROJECT_SUFFIX, WEIGHTS_SUFFIX, check_writable, write_atomically
from explorer.exporters import ANIMATION_SUFFIXES, CSV_SUFFIX, IMAGE_SUFFIXES, LATEX_SUFFIX
from explorer.project import Project
from explorer.project.archive import write_archive, write_project
from explorer.structure.color_refinement import WlSettings
from explorer.structure.two_fwl import run_wl_test
from explorer.training.inference import ModelCheckpoint
from explorer.training.run import Run
from explorer.training.runner import compute_outputs
from explorer.views import get_view
from explorer.views.common.drawing import attach_layout
from explorer.views.common.page_layout import ExportSettings
from explorer.views.common.run_selection import RunSelectionSettings, get_available_runs, get_run
from explorer.views.common.scene import Computation, resolve_computations
from explorer.views.common.wl_settings import WLDisplaySettings

IMAGE_DPI = 300
MAX_REPORTED_CHARACTERS = 12
_NO_PREDICTION = -1


@dataclass(frozen=True)
class OutputSummary:
    """What `write_output` wrote.

    Attributes:
        description: The figure's caption, or a sentence that describes the file's content.
        warning: A sentence that lists the characters without a glyph in any installed font, or "".
    """

    description: str
    warning: str = ""

    def __str__(self) -> str:
        return f"{self.description} {self.warning}" if self.warning else self.description


def write_output(
    project: Project, path: Path, data: str, results: dict[Computation, Any]
) -> Job[OutputSummary]:
    """Write `project` to `path`. A failed or canceled job leaves an existing file unchanged.

    Args:
        project: The project, which must have a graph.
        path: The output file. Its suffix selects the format.
        data: The content of a CSV file: "figure" for the plotted values, or "nodes".
        results: The results of finished computations. New results are added in place.

    Raises:
        InputError: If `path` is unwritable or an input, or `project` lacks the required result.
    """
    graph = project.build_scene().graph
    suffix = path.suffix.lower()
    if suffix == PROJECT_SUFFIX:
        # A project may replace the project file that it was read from, but no other input.
        protected_paths = [
            input_path
            for input_path in graph.input_paths
            if input_path.suffix.lower() != PROJECT_SUFFIX
        ]
        check_writable(path, protected_paths)
        yield from write_project(replace(project, graph=attach_layout(graph, results)), path)
        return OutputSummary("The project.")

    check_writable(path, graph.input_paths)
    if suffix == WEIGHTS_SUFFIX:
        run = yield from select_run(project, results)
        yield from write_archive(ModelCheckpoint.from_run(graph, run), "weights", path)
        return OutputSummary(f"The weights of {run.config.label}.")

    with write_atomically(path) as temporary_path:
        if suffix in IMAGE_SUFFIXES:
            summary = yield from _write_image(project, temporary_path, results)
        elif suffix in ANIMATION_SUFFIXES:
            summary = yield from _write_animation(project, temporary_path, results)
        elif suffix == LATEX_SUFFIX:
            summary = _write_sweep_table(project, graph, temporary_path)
        elif suffix == CSV_SUFFIX and data == "figure":
            summary = yield from _write_figure_data(project, graph, temporary_path, results)
        else:
            summary = yield from _write_node_data(project, graph, temporary_path, results)
        yield Progress(f"Writing {path.name}")  # the last cancellation point before the rename
    return summary


def select_run(project: Project, results: dict[Computation, Any]) -> Job[Run]:
    """Return the run that the `run` setting names, or else the default run of `project`.

    A run of a sweep is trained again, because a sweep stores no weights.
    """
    label = project.settings[RunSelectionSettings].run or _get_default_run_label(project)
    return resolve_computations(
        lambda fetch_result: get_run(project.build_scene(fetch_result), label), results
    )


def _get_default_run_label(project: Project) -> str:
    """Return the label of the run that the view's job selects, or else the best in validation.

    The latest runs take precedence over the sweep, and the sweep over the recommendation.
    """
    job = get_view(project.view).get_result_job(project.graph)
    job_label = job.get_default_run_label(project.build_scene()) if job else ""
    if job_label:
        return job_label
    finished_runs = [run for run in project.runs if run.status == "done"]
    if finished_runs:
        return max(finished_runs, key=lambda run: run.validation_sort_key).config.label
    if project.sweep:
        sweep = project.sweep
        best_point = sweep.find_best_point(sweep.group_by_point(sweep.configs))
        return best_point.config.label if best_point else ""
    if project.recommendation:
        return project.recommendation.trials[0].config.label
    return ""


def _write_image(
    project: Project, path: Path, results: dict[Computation, Any]
) -> Job[OutputSummary]:
    figure = yield from project.build_export_figure(results)
    yield Progress("Loading matplotlib")
    from explorer.exporters.page import draw_page

    yield Progress(f"Drawing {path.name}")
    draw_page(figure, project.settings[ExportSettings]).savefig(path, dpi=IMAGE_DPI)
    if path.suffix.lower() == ".svg":  # its text is rendered with the viewer's fonts
        return OutputSummary(figure.caption)
    return OutputSummary(figure.caption, _format_missing_glyphs(figure))


def _write_animation(
    project: Project, path: Path, results: dict[Computation, Any]
) -> Job[OutputSummary]:
    frames = yield from project.build_animation_frames(results)
    yield Progress("Loading matplotlib")
    from explorer.exporters.animation import write_animation

    yield from write_animation(frames, project.settings[ExportSettings], path)
    return OutputSummary(frames[-1].caption, _format_missing_glyphs(frames[-1]))


def _format_missing_glyphs(figure: Figure) -> str:
    """Return a warning about the characters of `figure` that no installed font has, or ""."""
    from explorer.exporters.fonts import collect_characters, find_font_families

    characters = find_font_families(collect_characters(figure)).missing_characters
    if not characters:
        return ""
    return f"No installed font has {characters[:MAX_REPORTED_CHARACTERS]}."


def _write_sweep_table(project: Project, graph: Graph, path: Path) -> OutputSummary:
    from explorer.exporters.tables import format_sweep_latex

    if not (project.sweep and project.sweep.metrics):
        raise InputError("a LaTeX table requires a sweep, and none has been run")
    path.write_text(format_sweep_latex(graph, project.sweep), "utf-8")
    return OutputSummary("The sweep's table, for the package booktabs.")


def _write_figure_data(
    project: Project, graph: Graph, path: Path, results: dict[Computation, Any]
) -> Job[OutputSummary]:
    from explorer.exporters.figure_data import extract_figure_data
    from explorer.exporters.tables import write_csv

    figure = yield from project.build_export_figure(results)
    yield from write_csv(extract_figure_data(graph, figure), path)
    return OutputSummary(figure.caption)


def _write_node_data(
    project: Project, graph: Graph, path: Path, results: dict[Computation, Any]
) -> Job[OutputSummary]:
    """Write each node's label, WL color, prediction and embedding as CSV or GraphML."""
    from explorer.exporters.graphml import write_graphml
    from explorer.exporters.tables import build_node_table, get_label_columns, write_csv

    columns = get_label_columns(graph)
    columns |= yield from _compute_color_columns(project, graph)
    columns |= _build_graph_prediction_columns(project, graph)
    columns |= yield from _compute_node_prediction_columns(project, graph, results)
    if path.suffix.lower() == CSV_SUFFIX:
        yield from write_csv(build_node_table(graph, columns), path)
    else:
        columns.pop("label", None)  # the graph's attributes contain it under its original name
        yield from write_graphml(graph, _merge_with_attributes(graph, columns), path)

    column_names = [name for name in columns if not name.startswith("embedding")]
    if len(column_names) < len(columns):
        column_names.append("embedding")
    return OutputSummary(f"By node: {', '.join(column_names)}.")


def _compute_color_columns(project: Project, graph: Graph) -> Job[dict[str, Column]]:
    """Return the WL colors of the last round, and of the displayed round if it is earlier."""
    refinement = yield from drop_partial_results(run_wl_test(graph, project.settings[WlSettings]))
    columns: dict[str, Column] = {"wl color": refinement.get_colors(refinement.last_round)}
    displayed_round = project.settings[WLDisplaySettings].rounds
    if displayed_round < refinement.last_round:
        columns[f"wl color in round {displayed_round}"] = refinement.get_colors(displayed_round)
    return columns


def _build_graph_prediction_columns(project: Project, graph: Graph) -> dict[str, Column]:
    """Return each cross-validated model's out-of-fold prediction for the graph of each node."""
    if not graph.collection:
        return {}
    columns: dict[str, Column] = {}
    for result in project.cross_validations:
        predictions = np.full(graph.graph_count, _NO_PREDICTION)
        for fold in result.finished_folds:
            predictions[fold.split.test] = fold.predictions[fold.split.test]
        name = f"prediction for the graph by {result.model_spec.title}"
        columns[name] = Categories(predictions[graph.membership], graph.collection.labels.names)
    return columns


def _compute_node_prediction_columns(
    project: Project, graph: Graph, results: dict[Computation, Any]
) -> Job[dict[str, Column]]:
    """Return the predictions and embeddings of the selected run, or no column without a run."""
    from explorer.exporters.tables import build_prediction_columns

    if not get_available_runs(project.build_scene()):
        return {}
    run = yield from select_run(project, results)
    assert run.weights is not None
    output_size = graph.class_count if run.is_supervised else 0
    embeddings, probabilities = yield from compute_outputs(
        graph, run.config, run.weights, output_size
    )
    return build_prediction_columns(graph.labels.names, embeddings, probabilities)


def _merge_with_attributes(graph: Graph, columns: dict[str, Column]) -> dict[str, Column]:
    """Return the names and attributes of `graph`, then `columns`, prefixed if a name collides."""
    attributes: dict[str, Column] = {}
    if graph.names is not None:
        attributes["name"] = graph.names
    attributes.update(graph.attributes)
    renamed_columns = {
        f"hopscope {name}" if name in attributes else name: column
        for name, column in columns.items()
    }
    return attributes | renamed_columns
