"""The base class of results, which gives each a data frame, a figure and an output file."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, Unpack

from explorer.api.display_state import Displayable
from explorer.api.keywords import ExportKeywords, FilePath, GraphLike
from explorer.api.load import load
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Result(Displayable, ABC):
    """The return value of a public function. `export` and `show` accept it in place of a graph.

    Attributes:
        csv_content: The `data` argument of `export` when the function's `out` names a CSV file.
    """

    csv_content: ClassVar[Literal["figure", "nodes"]] = "figure"

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the object that the command prints with `--json`."""

    @abstractmethod
    def _get_table_data(self) -> Any:
        """Return the content of `table`: a list of rows, or a dict of columns."""

    @property
    def table(self) -> "pl.DataFrame":
        """The result as a polars data frame."""
        import polars as pl

        return pl.DataFrame(self._get_table_data(), infer_schema_length=None)

    def plot(
        self,
        view: str | None = None,
        *,
        node: str | int | None = None,
        **settings: Unpack[ExportKeywords],
    ) -> "Figure":
        """Draw the result.

        Args:
            view: The name of the view; by default, the one that displays this result.
            node: The id or name of the node to select.
            **settings: The settings of `export`.

        Returns:
            A matplotlib figure.
        """
        from explorer.api.export import build_project
        from explorer.exporters.page import draw_page
        from explorer.views.common.page_layout import ExportSettings

        project, computation_results = build_project(self, view, node, dict(settings), None)
        figure = run_to_completion(project.build_export_figure(computation_results))
        return draw_page(figure, project.settings[ExportSettings])

    def export_if_requested(self, out: FilePath | None, progress: ProgressCallback | None) -> Self:
        """Export the result to `out`, unless that is None, and return the result."""
        if out is not None:
            from explorer.api.export import export

            export(self, out, data=self.csv_content, progress=progress)
        return self


def load_for_output(
    source: GraphLike,
    out: FilePath | None,
    view: Literal["train", "sweep", "recommend"],
    progress: ProgressCallback | None,
) -> Graph:
    """Load `source`, and raise InputError if the result of `view` could not be written to `out`."""
    if out is None:
        return load(source, progress=progress)
    from explorer.api.output_checks import check_output_path, check_result_output

    output_path = Path(out).expanduser()
    check_output_path(output_path)  # before a large file is read
    graph = load(source, progress=progress)
    check_result_output(output_path, graph, view)
    return graph
