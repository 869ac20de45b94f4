"""Jobs that load a graph or a project, and prepare it for drawing."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from explorer.api.load import open_graph
from explorer.core.graph import Graph
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import GraphSource, RawGraph
from explorer.gui.canvas.raster import compile_kernels
from explorer.project import Project
from explorer.project.archive import read_project

type GraphEdit = Callable[[RawGraph], RawGraph]


def _prepare_for_drawing(graph: Graph) -> Job[Graph]:
    yield Progress("Preparing to draw")
    # Views read these cached properties on the UI thread, which must not compute them.
    _ = graph.edges, graph.component_count, graph.train_class_count
    compile_kernels()
    return graph


def load_graph(
    source: Any, options: ImportOptions, raw_graph: RawGraph | None = None
) -> Job[Graph]:
    """Build the graph of `source` with `options`. A given `raw_graph` saves reading `source`."""
    graph = yield from open_graph(source, options, raw_graph)
    return (yield from _prepare_for_drawing(graph))


def load_project(path: Path) -> Job[Project]:
    """Read the project file at `path`."""
    project = yield from read_project(path)
    assert project.graph
    yield from _prepare_for_drawing(project.graph)
    return project


def build_edited_graph(
    graph_source: GraphSource, edit: GraphEdit, positions: np.ndarray
) -> Job[Graph]:
    """Apply `edit` to the raw graph of `graph_source`, and rebuild it with the same options.

    Args:
        graph_source: The source of the graph to edit.
        edit: Returns the modified raw graph.
        positions: The layout of the edited graph, of shape `[node_count, 2]`.
    """
    yield Progress("Editing")
    options = replace(graph_source.options, record="")
    raw_graph = replace(edit(graph_source.raw_graph), is_edited=True)
    graph = yield from open_graph(graph_source.source, options, raw_graph)
    return (yield from _prepare_for_drawing(replace(graph, layout_positions=positions)))
