"""The complete state of the window, as one immutable value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from explorer.core.errors import InputError
from explorer.core.figure import Figure
from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import CrossValidationResult
from explorer.experiments.search.successive_halving import Recommendation
from explorer.experiments.sweep.grid import Sweep
from explorer.project.graph_settings import transfer_settings
from explorer.training.run import Run
from explorer.views import DEFAULT_VIEW_NAME, find_view_for_graph, get_default_settings, get_view
from explorer.views.common.job_spec import ResultField
from explorer.views.common.page_layout import (
    ExportSettings,
    apply_cameras,
    arrange_for_export,
    build_filmstrip,
)
from explorer.views.common.scene import (
    Computation,
    ResultFetcher,
    Scene,
    Selection,
    resolve_computations,
)
from explorer.views.train import PlaybackSettings
from explorer.views.wl import get_displayed_graphs


@dataclass(frozen=True)
class Project:
    """A graph with its settings, selection and training results.

    Attributes:
        graph: The open graph or collection.
        view: The name of the current view.
        settings: The settings of all views.
        selection: The selected nodes.
        runs: The runs of the latest training job, finished or not.
        previous_runs: The finished runs of earlier training jobs.
        sweep: The latest sweep.
        cross_validations: The latest cross-validation, one result for each model.
        cameras: The visible range (left, right, bottom, top) by camera name.
        recommendation: The result of the latest hyperparameter search.
    """

    graph: Graph | None = None
    view: str = DEFAULT_VIEW_NAME
    settings: Settings = field(default_factory=get_default_settings)
    selection: Selection = field(default_factory=Selection)
    runs: tuple[Run, ...] = ()
    previous_runs: tuple[Run, ...] = ()
    sweep: Sweep | None = None
    cross_validations: tuple[CrossValidationResult, ...] = ()
    cameras: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    recommendation: Recommendation | None = None

    @property
    def displayed_graphs(self) -> tuple[int, ...]:
        """The indices of the graphs of a collection that the current view shows."""
        if self.graph is None:
            return ()
        graph_indices = get_displayed_graphs(self.graph, self.settings)
        return graph_indices[: get_view(self.view).displayed_graph_count]

    def with_graph(self, graph: Graph) -> "Project":
        """Return a project for `graph` with only the settings that are independent of the graph."""
        view = find_view_for_graph(graph) or self.view
        settings = transfer_settings(self.settings, self.graph, graph)
        return Project(graph, view, settings).with_runs(())

    def with_edits(self, graph: Graph) -> "Project":
        """Return a project for the edited `graph` that keeps only the view and the settings."""
        return Project(graph, self.view, self.settings).with_runs(())

    def with_settings(self, **changes: Any) -> "Project":
        """Return this project with `changes` applied to its settings."""
        return replace(self, settings=self.settings.with_values(**changes))

    def with_selection(self, nodes: Sequence[int] | np.ndarray) -> "Project":
        """Return this project with the node indices `nodes` selected, except those out of range.

        In a collection, the view switches to the graph of the first node, unless it already shows
        a selected node.
        """
        graph = self.graph
        node_count = graph.node_count if graph else 0
        node_indices = np.asarray(nodes, np.intp)
        selection = Selection.from_array(node_indices[node_indices < node_count])
        project = replace(self, selection=selection)
        if not (graph and graph.collection and selection):
            return project
        graph_indices = graph.membership[selection.array]
        if np.isin(self.displayed_graphs, graph_indices).any():
            return project
        return project.with_settings(member=str(graph.collection.ids[graph_indices[0]]))

    def with_runs(self, runs: tuple[Run, ...]) -> "Project":
        """Return this project with `runs` as its latest runs.

        Unless a run is unfinished, the settings that select a run are reset, so that the views
        show `runs`.
        """
        project = replace(self, runs=runs)
        if any(run.status != "done" for run in runs):
            return project
        has_trained_layers = bool(runs or (self.graph and self.graph.activations))
        return project.with_settings(
            layers="trained" if has_trained_layers else "propagated",
            left="",
            right="",
            run="",
            playback_epoch=PlaybackSettings.playback_epoch,
        )

    def with_archived_runs(self) -> "Project":
        """Return this project with its finished runs moved to `previous_runs`, one per config."""
        runs_by_config = {
            run.config: run for run in (*self.runs, *self.previous_runs) if run.status == "done"
        }
        return replace(self, previous_runs=tuple(runs_by_config.values())).with_runs(())

    def with_result(self, field_name: ResultField, result: Any) -> "Project":
        """Return this project with a job's `result` in the field `field_name`."""
        if field_name == "runs":
            return self.with_runs(result)
        changes: dict[str, Any] = {field_name: result}
        return replace(self, **changes)

    def with_results_of(self, other: "Project") -> "Project":
        """Return this project with the runs and all other results of `other`."""
        return replace(
            self,
            runs=other.runs,
            previous_runs=other.previous_runs,
            sweep=other.sweep,
            cross_validations=other.cross_validations,
            recommendation=other.recommendation,
        )

    def describe_results(self) -> list[str]:
        """Return a noun phrase for each kind of result that the project holds."""
        phrases = []
        run_count = len({run.config for run in (*self.runs, *self.previous_runs)})
        if run_count:
            phrases.append("1 run" if run_count == 1 else f"{run_count} runs")
        if self.sweep:
            phrases.append("the sweep")
        if self.cross_validations:
            phrases.append("the cross-validation")
        if self.recommendation:
            phrases.append("the recommendation")
        return phrases

    def build_scene(self, fetch_result: ResultFetcher = lambda _: None) -> Scene:
        """Return the input of the views. By default, no computation has a result in it.

        Raises:
            InputError: If the project has no graph.
        """
        if self.graph is None:
            raise InputError("no graph is open")
        return Scene(
            graph=self.graph,
            settings=self.settings,
            selection=self.selection,
            runs=self.runs,
            fetch_result=fetch_result,
            previous_runs=self.previous_runs,
            sweep=self.sweep,
            cross_validations=self.cross_validations,
            recommendation=self.recommendation,
        )

    def build_figure(self, results: dict[Computation, Any]) -> Job[Figure]:
        """Build the current view's figure, with the project's cameras applied.

        Args:
            results: The results of finished computations. Each other computation that the view
                requests is run to completion and added.
        """
        view = get_view(self.view)
        figure = yield from resolve_computations(
            lambda fetch_result: view.build_figure(self.build_scene(fetch_result)), results
        )
        return apply_cameras(figure, self.cameras)

    def build_export_figure(self, results: dict[Computation, Any]) -> Job[Figure]:
        """Build the whole figure, one panel or a filmstrip, as the export settings select."""
        view = get_view(self.view)
        export_settings = self.settings[ExportSettings]
        if export_settings.filmstrip == "none" or not view.filmstrip_panels:
            figure = yield from self.build_figure(results)
            return arrange_for_export(figure, export_settings)
        frames = {}
        for value in sorted(export_settings.at):
            frames[value] = yield from self._build_frame(value, results)
        panel_indices = view.filmstrip_panels[export_settings.filmstrip]
        return build_filmstrip(frames, panel_indices, view.timeline)

    def build_animation_frames(self, results: dict[Computation, Any]) -> Job[list[Figure]]:
        """Build the export figure for each value of the view's timeline.

        Raises:
            InputError: If the view has no timeline under the project's settings.
        """
        view = get_view(self.view)
        # If a result is missing, the view's own error is more specific than the one below.
        yield from self.build_figure(results)
        options = yield from resolve_computations(
            lambda fetch_result: view.get_options(self.build_scene(fetch_result)), results
        )
        timeline_option = options.get(view.timeline)
        if not timeline_option:
            raise InputError(f"view={view.name!r} has no timeline to animate")
        frames = []
        for value in timeline_option.slider_values or timeline_option.choices:
            figure = yield from self._build_frame(value, results)
            frames.append(arrange_for_export(figure, self.settings[ExportSettings]))
        return frames

    def _build_frame(self, timeline_value: Any, results: dict[Computation, Any]) -> Job[Figure]:
        timeline = get_view(self.view).timeline
        return self.with_settings(**{timeline: timeline_value}).build_figure(results)
