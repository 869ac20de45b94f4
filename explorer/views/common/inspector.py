"""The inspector's content: properties of the selected nodes or, if none, of the graph."""

from dataclasses import dataclass

import numpy as np

from explorer.core.axis import format_number
from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.graph import SPLIT_NAMES, TEST, TRAIN, VALIDATION, Graph
from explorer.core.jobs import Job, Progress
from explorer.structure.color_refinement import ColorRefinement
from explorer.structure.ranking import rank_nodes
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.structure.statistics import compute_distances_from_node
from explorer.views.common.drawing import format_count
from explorer.views.common.root_field import compute_root_field
from explorer.views.common.scene import ComputationPending, Scene, Selection
from explorer.views.common.view import View
from explorer.views.common.wl_settings import WLDisplaySettings, request_refinement

_MAX_PROPERTY_ROWS = 24
_MAX_LISTED_CLASSES = 12
_MAX_LISTED_NODES = 30
_LISTED_HOPS = (1, 2, 3, 4, 8, 16)
_SELECTION_HINT = (
    "Click a node to select it. Shift-drag draws a lasso. Double-click resets the zoom."
)


@dataclass(frozen=True)
class InspectorSection:
    """A titled list of (name, value) rows. A row with an empty name is a paragraph of text."""

    title: str
    rows: tuple[tuple[str, str], ...]


def get_node_properties(graph: Graph, node: int) -> list[tuple[str, str]]:
    """Return (name, value) rows with the id, label, degree, split and attributes of `node`."""
    rows = [("id", str(graph.ids[node]))]
    if graph.class_count:
        rows.append((graph.label_column, graph.labels.get_name(node) or "unlabeled"))
    rows.append(("degree", f"{graph.degrees[node]:,}"))
    if graph.collection:
        rows.append(("graph", str(graph.collection.ids[graph.membership[node]])))
    elif graph.class_count:
        rows.append(("split", SPLIT_NAMES[graph.split[node]]))
    for name, column in graph.attributes.items():
        if name == graph.label_column or len(rows) >= _MAX_PROPERTY_ROWS:
            continue
        if isinstance(column, Categories):
            rows.append((name, column.get_name(node)))
        elif not np.isnan(column[node]):
            rows.append((name, f"{column[node]:.10g}"))
    return rows


def _build_text_section(title: str, *paragraphs: str) -> InspectorSection:
    return InspectorSection(title, tuple(("", paragraph) for paragraph in paragraphs))


def _build_graph_sections(graph: Graph) -> Job[tuple[InspectorSection, ...]]:
    """Build the sections for an empty selection: the graph's sizes and its import report."""
    yield Progress("Computing graph statistics")
    counts = {"graphs": graph.graph_count} if graph.collection else {}
    counts |= {
        "nodes": graph.node_count,
        "edges": graph.edge_count,
        "components": graph.component_count,
        "features": graph.feature_count,
        "classes": len((graph.collection or graph).labels.names),
    }
    if graph.class_count and not graph.collection:
        for split_code in (TRAIN, VALIDATION, TEST):
            counts[SPLIT_NAMES[split_code]] = len(graph.get_split_nodes(split_code))
    rows = tuple((name, f"{count:,}") for name, count in counts.items())
    sections = [InspectorSection(graph.name, rows)]
    if graph.notes:
        sections.append(_build_text_section("Import report", *graph.notes))
    sections.append(_build_text_section("Selection", _SELECTION_HINT))
    return tuple(sections)


def _build_selection_sections(
    graph: Graph, selection: Selection
) -> Job[tuple[InspectorSection, ...]]:
    """Build the sections for several selected nodes: their statistics, classes and names."""
    yield Progress("Computing selection statistics")
    nodes = selection.array
    rows = [
        ("mean degree", format_number(graph.degrees[nodes].mean())),
        ("internal edges", f"{graph.adjacency[nodes][:, nodes].nnz // 2:,}"),
    ]
    if graph.collection:
        rows.append(("graphs", f"{len(np.unique(graph.membership[nodes])):,}"))
    sections = [InspectorSection(format_count(len(nodes), "node"), tuple(rows))]

    class_sizes = graph.labels[nodes].count_values()
    class_rows = tuple(
        (graph.labels.names[code], f"{class_sizes[code]:,}")
        for code in np.argsort(-class_sizes, kind="stable")[:_MAX_LISTED_CLASSES]
        if class_sizes[code]
    )
    if class_rows:
        sections.append(InspectorSection(graph.label_column, class_rows))

    names = [graph.get_display_name(node) for node in selection[:_MAX_LISTED_NODES]]
    if len(nodes) > _MAX_LISTED_NODES:
        names.append("…")
    sections.append(_build_text_section("Selected nodes", ", ".join(names)))
    return tuple(sections)


def _build_neighborhood_section(graph: Graph, node: int) -> Job[InspectorSection]:
    """Build a section with the k-hop neighborhood sizes of `node`, up to its eccentricity."""
    distances = yield from compute_distances_from_node(graph, node)
    sizes = np.cumsum(np.bincount(distances[distances >= 0]))
    eccentricity = len(sizes) - 1
    hops = [hop for hop in _LISTED_HOPS if hop < eccentricity] + [eccentricity]
    rows = tuple(
        (format_count(hop, "hop"), f"{sizes[hop]:,} ({sizes[hop] / graph.node_count:.0%})")
        for hop in hops
    )
    return InspectorSection("Neighborhood size", rows)


def _build_wl_section(
    refinement: ColorRefinement, round_index: int, node: int
) -> Job[InspectorSection]:
    """Build a section with the WL color of `node` and the number of other nodes that have it."""
    yield Progress("Counting colors")
    colors = refinement.get_colors(round_index)
    other_count = int((colors == colors[node]).sum()) - 1
    rows = (("color", f"#{colors[node]}"), ("shared with", format_count(other_count, "other")))
    return InspectorSection(f"WL, round {round_index}", rows)


def _build_prediction_section(scene: Scene, view: View, node: int) -> InspectorSection | None:
    """Return a section with the class that each run shown in `view` predicts for `node`."""
    try:
        runs = view.get_runs(scene)
    except (ComputationPending, InputError):  # The figure reports the cause.
        return None
    predictions = [
        f"{scene.graph.labels.names[run.predictions[node]]} (by {run.config.label})"
        for run in runs
        if run.is_supervised
    ]
    return _build_text_section("Predicted class", *predictions) if predictions else None


def _request_wl_section(scene: Scene, node: int) -> InspectorSection | None:
    refinement = request_refinement(scene)
    if refinement is None:
        return None
    round_index = min(scene.settings[WLDisplaySettings].rounds, refinement.last_round)
    return scene.request_result(_build_wl_section, refinement, round_index, node)


def _request_field_section(scene: Scene, node: int) -> InspectorSection | None:
    settings = scene.settings[ReceptiveFieldSettings]
    ranking = scene.request_result(rank_nodes, scene.graph, settings.labeling)
    if ranking is None:
        return None
    field = scene.request_result(compute_root_field, scene.graph, ranking, node, settings.size)
    if field is None:
        return None
    names = ", ".join(map(scene.graph.get_display_name, field.unpadded_nodes))
    return _build_text_section(f"Receptive field, k = {settings.size}", names)


def build_sections(scene: Scene, view: View) -> tuple[InspectorSection, ...]:
    """Return the inspector's sections for the scene's selection.

    For a single node, sections whose computations have no result yet are omitted.

    Args:
        scene: The scene.
        view: The current view, which determines the runs whose predictions are listed.

    Raises:
        ComputationPending: If the statistics of the graph or of several nodes are not ready.
    """
    graph = scene.graph
    if not scene.selection:
        return scene.require_result(_build_graph_sections, graph)
    if len(scene.selection) > 1:
        return scene.require_result(_build_selection_sections, graph, scene.selection)
    node = scene.selection[0]
    properties = tuple(get_node_properties(graph, node))
    sections = (
        InspectorSection(f"Node {graph.get_display_name(node)}", properties),
        _build_prediction_section(scene, view, node),
        _request_wl_section(scene, node),
        _request_field_section(scene, node),
        scene.request_result(_build_neighborhood_section, graph, node),
    )
    return tuple(section for section in sections if section is not None)
