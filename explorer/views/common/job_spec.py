"""The declaration of a job that the user starts from a view."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.settings import Settings
from explorer.views.common.scene import Scene

type JobStatus = Literal["done", "canceled", "failed"]
type ResultField = Literal["runs", "sweep", "cross_validations", "recommendation"]


class JobUsage(Enum):
    """How the figure of a view depends on the view's job.

    Attributes:
        NONE: The figure is independent of the job.
        SETTINGS: The figure shows untrained models that are built from the job's settings.
        OPTIONAL_RESULT: The figure includes the result if the job can run on the graph.
        REQUIRED_RESULT: There is no figure without the result.
    """

    NONE = auto()
    SETTINGS = auto()
    OPTIONAL_RESULT = auto()
    REQUIRED_RESULT = auto()


@dataclass(frozen=True)
class JobLaunch:
    """A job that is ready to start.

    Attributes:
        job: The generator. Its partial and final results have the same type.
        initial_result: The value of the result field until the job reports a result.
        discard_question: If not empty, the text with which the window asks for confirmation.
    """

    job: Job[Any]
    initial_result: Any = None
    discard_question: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class JobSpec:
    """What every job declares for its start button.

    Attributes:
        id: The key of the job's thread. Starting a job cancels the running job with the same id.
        get_start_label: Returns the button's label.
        restart_label: The button's label while the job runs.
        tooltip: The button's tooltip while it is enabled.
    """

    id: str
    get_start_label: Callable[[Settings], str]
    restart_label: str
    tooltip: str

    def get_start_error(self, graph: Graph | None, settings: Settings) -> str:
        """Return why the job cannot start, or "" if it can."""
        return ""


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceJobSpec(JobSpec):
    """A job that opens another graph.

    Attributes:
        get_source: Returns the source to open.
    """

    get_source: Callable[[Settings], Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class ResultJobSpec(JobSpec):
    """A job that trains models on the open graph and stores its result in the project.

    Attributes:
        result_field: The field of the project and of the scene that holds the result.
        result_name: The result's noun in messages.
        settings: The defaults of the settings groups that the job reads.
        get_graph_error: Returns why the job cannot run on a graph, or "".
        reject_unused_settings: Raises InputError if the job would ignore a given setting.
        has_result: Returns whether a scene has a result that the view can show.
        create_launch: Creates the job from a scene and the result of `create_plan`, or None.
        create_plan: Creates a job that runs first and does not change the project.
        archives_runs: Whether the previous result moves to `previous_runs`. Otherwise it is
            replaced, and restored if the job ends without any result.
        finalize_result: Returns the result to store, given the last result and the job's status.
        describe_result: Returns the status message for the result of a finished job, or "".
        get_default_run_label: Returns the label of the run to export if none is named, or "" for
            the project's best run.
        output_suffixes: The kinds of output file that need this job's result.
    """

    result_field: ResultField
    result_name: str
    settings: tuple[Any, ...]
    get_graph_error: Callable[[Graph, Settings], str]
    reject_unused_settings: Callable[[Set[str], Settings], None]
    has_result: Callable[[Scene], bool]
    create_launch: Callable[[Scene, Any], JobLaunch]
    create_plan: Callable[[Graph, Settings], Job[Any]] | None = None
    archives_runs: bool = False
    finalize_result: Callable[[Any, JobStatus], Any] = lambda result, _: result
    describe_result: Callable[[Any], str] = lambda _: ""
    get_default_run_label: Callable[[Scene], str] = lambda _: ""
    output_suffixes: tuple[str, ...] = ()

    def get_start_error(self, graph: Graph | None, settings: Settings) -> str:
        """Return why the job cannot start, or "" if it can."""
        if graph is None:
            return "No graph is open."
        return self.get_graph_error(graph, settings)

    def create_job(self, scene: Scene) -> Job[Any]:
        """Plan and run the job without confirmation, and return its result."""
        plan = None
        if self.create_plan:
            plan = yield from self.create_plan(scene.graph, scene.settings)
        return (yield from self.create_launch(scene, plan).job)
