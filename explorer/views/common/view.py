"""The declaration of a view: its figure, its controls and its job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from explorer.core.figure import Figure
from explorer.core.graph import Graph
from explorer.core.settings import Option, Settings
from explorer.experiments.cross_validation import DEFAULT_COLLECTION_DEPTH
from explorer.training.run import Run
from explorer.views.common.job_spec import JobSpec, JobUsage, ResultJobSpec
from explorer.views.common.scene import Scene

type OptionAdjuster = Callable[[Scene, Mapping[str, Option]], Mapping[str, Option | None]]


@dataclass(frozen=True)
class View:
    """A page of the window, which is also a figure that `export` can write.

    Attributes:
        name: The identifier in flags and files.
        title: The label of the tab.
        order: The sort key among tabs.
        description: The text below the controls. "{filter}" is replaced by the filter's formula.
        settings: The defaults of the settings groups that the sidebar shows.
        build_figure: Builds the figure from a scene.
        adjust_options: Maps a setting's name to its option for a scene, or to None to hide it.
        timeline: The name of the setting that playback and animations step through.
        parent: The name of the view in whose tab this one is a page.
        advanced_settings: The settings that are advanced in this view only.
        filmstrip_panels: The panel indices of each filmstrip, by filmstrip name.
        get_runs: Returns the runs in the figure, whose predictions the inspector lists.
        job: The job of the start button.
        collection_job: The job that replaces `job` on a collection.
        get_job_usage: Returns how the figure depends on the job under given settings.
        required_job_settings: The values with which an export runs the job, so that it trains
            only the models in the figure.
        default_for_suffixes: The output suffixes for which `export` picks this view by default.
        is_default_for: Returns whether the window switches to this view when it opens a graph.
        collection_defaults: The defaults of an export of a collection.
        capture_defaults: The defaults of an export of a captured model.
        supports_captured_model: Whether the view can analyze a captured model.
        displayed_graph_count: The number of graphs of a collection in the figure.
    """

    name: str
    title: str
    order: int
    description: str
    settings: tuple[Any, ...]
    build_figure: Callable[[Scene], Figure]
    adjust_options: OptionAdjuster = lambda scene, options: {}
    timeline: str = ""
    parent: str = ""
    advanced_settings: tuple[str, ...] = ()
    filmstrip_panels: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    get_runs: Callable[[Scene], Sequence[Run]] = lambda scene: scene.runs

    job: JobSpec | None = None
    collection_job: JobSpec | None = None
    get_job_usage: Callable[[Settings], JobUsage] = lambda _: JobUsage.NONE
    required_job_settings: Mapping[str, Any] = field(default_factory=dict)

    default_for_suffixes: tuple[str, ...] = ()
    is_default_for: Callable[[Graph], bool] = lambda _: False
    collection_defaults: Mapping[str, Any] = field(
        default_factory=lambda: {"depth": DEFAULT_COLLECTION_DEPTH}
    )
    capture_defaults: Mapping[str, Any] = field(default_factory=dict)
    supports_captured_model: bool = True
    displayed_graph_count: int = 1

    def get_options(self, scene: Scene) -> dict[str, Option]:
        """Return the options of the controls that are visible for `scene`, by setting name."""
        declared = {name: option for name, option, _ in Settings(self.settings).iter_options()}
        adjusted = {**declared, **self.adjust_options(scene, declared)}
        return {
            name: option
            for name, option in adjusted.items()
            if option and option.is_applicable(scene.graph)
        }

    def get_job(self, graph: Graph | None) -> JobSpec | None:
        """Return the job of the start button on `graph`, or None if there is no button."""
        if graph and graph.collection and self.collection_job:
            return self.collection_job
        return self.job

    def get_result_job(self, graph: Graph | None) -> ResultJobSpec | None:
        """Return the job on `graph` if it stores a result in the project, or else None."""
        job = self.get_job(graph)
        return job if isinstance(job, ResultJobSpec) else None

    def requires_job_result(self, settings: Settings) -> bool:
        """Return whether there is no figure under `settings` without the job's result."""
        return self.get_job_usage(settings) is JobUsage.REQUIRED_RESULT

    def get_missing_job(self, scene: Scene) -> ResultJobSpec | None:
        """Return the job whose result the figure shows and `scene` lacks, or None."""
        job = self.get_result_job(scene.graph)
        if job is None or job.has_result(scene):
            return None
        if self.get_job_usage(scene.settings) is JobUsage.OPTIONAL_RESULT:
            return None if job.get_start_error(scene.graph, scene.settings) else job
        return job if self.requires_job_result(scene.settings) else None
