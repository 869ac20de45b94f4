"""Auxiliary panels and jobs of the receptive field view: labelings, shuffling and image patches."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import Bars, HitRegion, Image, Mark, Panel, Text
from explorer.core.graph import Graph, to_dense
from explorer.core.jobs import Job, Progress
from explorer.structure.ranking import LABELINGS, NodeRanking, rank_nodes
from explorer.structure.receptive_fields import (
    ReceptiveFieldSettings,
    count_graphs_changed_by_shuffle,
    estimate_hamming_distance,
    rank_by_all_labelings,
    shuffle_nodes,
)
from explorer.views.common import palette
from explorer.views.common.scene import Scene

_LABELING_TICK_LENGTH = 3
_IMAGE_CHANNEL_COUNTS = (1, 3)  # Grayscale and RGB.
_PERCENTILE_SAMPLE_SIZE = 5000
_MAX_CHANNEL_VALUE = 255
_OUTSIDE_FIELD_ALPHA = 60
_LIGHT_PIXEL_THRESHOLD = 125


class ShuffledRanking(NamedTuple):
    """The ranking of a graph after a permutation of its nodes.

    Attributes:
        graph: The original graph, with the ids that its nodes have after the permutation.
        ranking: The ranking of the permuted graph, in the original node indices.
    """

    graph: Graph
    ranking: NodeRanking


def build_estimates_panel(scene: Scene, settings: ReceptiveFieldSettings) -> Panel:
    """Return a bar chart of each labeling's expected Hamming distance between two fields."""
    distance_by_labeling = {}
    for ranking in scene.request_result(rank_by_all_labelings, scene.graph) or ():
        distance = scene.request_result(estimate_hamming_distance, ranking, settings.size)
        if distance is not None:
            distance_by_labeling[ranking.labeling] = distance
    title = "Labelings (lower is better)"
    cell = (1, 4, 1, 2)
    if not distance_by_labeling:
        return Panel(title, cell, message="Not estimated yet.")

    labelings = list(distance_by_labeling)
    distances = np.array(list(distance_by_labeling.values()))
    style_codes = np.array([0 if labeling == settings.labeling else -1 for labeling in labelings])
    colors, _ = palette.compute_marker_styles(style_codes)
    marks: list[Mark] = [Bars(np.arange(len(labelings)), distances, colors)]
    marks += [
        Text(x=index, y=distance, text=f"{distance:.1f}", anchor=(0.5, 1), size=10)
        for index, distance in enumerate(distances)
    ]
    ticks = tuple(
        (index, LABELINGS[labeling][:_LABELING_TICK_LENGTH])
        for index, labeling in enumerate(labelings)
    )
    x_axis = Axis(low=-0.6, high=len(labelings) - 0.4, label="Labeling", tick_labels=ticks)
    y_axis = Axis(0, 1.2 * distances.max() or 1, "Hamming distance")
    regions = tuple(
        HitRegion(
            x=(index - 0.5, index + 0.5),
            y=y_axis.get_limits(),
            text=f"{LABELINGS[labeling]}: click to use it.",
            settings={"labeling": labeling},
        )
        for index, labeling in enumerate(labelings)
    )
    return Panel(title=title, cell=cell, marks=tuple(marks), x=x_axis, y=y_axis, regions=regions)


def rank_shuffled_graph(graph: Graph, labeling: str, seed: int) -> Job[ShuffledRanking]:
    """Permute the nodes of `graph` with `seed`, and rank the result by `labeling`."""
    shuffled_graph, permutation = shuffle_nodes(graph, seed)
    ranking = yield from rank_nodes(shuffled_graph, labeling)
    inverse_permutation = np.argsort(permutation)
    return ShuffledRanking(
        graph=replace(graph, ids=graph.ids[inverse_permutation], names=None),
        ranking=replace(
            ranking, order=permutation[ranking.order], ranks=ranking.ranks[inverse_permutation]
        ),
    )


def describe_shuffle_effect(graph: Graph, settings: ReceptiveFieldSettings, seed: int) -> Job[str]:
    """Return a sentence that states whether permuting the nodes changes the input tensors."""
    changed_count = yield from count_graphs_changed_by_shuffle(graph, settings, seed)
    if graph.collection:
        return (
            f"The shuffle changed the tensors of {changed_count:,} of the "
            f"{graph.graph_count:,} graphs."
        )
    return f"After the shuffle the tensors {'differ' if changed_count else 'are the same'}."


def find_pixel_grid(graph: Graph) -> Job[np.ndarray]:
    """Return the node index of each pixel, of shape (height, width), if `graph` is an image.

    A graph is an image if its positions fill an integer grid and it has 1 or 3 features.
    Otherwise the result has shape (0, 0).
    """
    yield Progress("Detecting a pixel grid")
    empty_grid = np.zeros((0, 0), int)
    if graph.positions is None or graph.feature_count not in _IMAGE_CHANNEL_COUNTS:
        return empty_grid
    if (graph.positions % 1).any():
        return empty_grid
    image_positions = graph.positions * (1, -1)  # Row indices increase downward.
    columns, rows = (image_positions - image_positions.min(axis=0)).astype(np.int64).T
    height = int(rows.max()) + 1
    width = int(columns.max()) + 1
    if height * width != graph.node_count:
        return empty_grid
    pixel_grid = np.full((height, width), -1)
    pixel_grid[rows, columns] = np.arange(graph.node_count)
    return pixel_grid if pixel_grid.min() == 0 else empty_grid


def build_patch_panel(graph: Graph, pixel_grid: np.ndarray, field_nodes: np.ndarray) -> Panel:
    """Return the image patch around a receptive field, with the field's pixels numbered by rank.

    Args:
        graph: The image graph.
        pixel_grid: The result of `find_pixel_grid`.
        field_nodes: The node indices of the field in rank order, starting with the root.
    """
    coordinates = np.array([np.argwhere(pixel_grid == node)[0] for node in field_nodes])
    root_coordinates = coordinates[0]
    radius = int(abs(coordinates - root_coordinates).max()) + 1
    top, left = np.maximum(root_coordinates - radius, 0)
    bottom, right = root_coordinates + radius + 1
    patch = pixel_grid[top:bottom, left:right]

    feature_sample = graph.features[:: 1 + graph.node_count // _PERCENTILE_SAMPLE_SIZE]
    low, high = np.percentile(to_dense(feature_sample), (1, 99))
    intensities = np.clip((to_dense(graph.features[patch.ravel()]) - low) / (high - low or 1), 0, 1)
    channels = np.broadcast_to(_MAX_CHANNEL_VALUE * intensities, (patch.size, 3))
    red, green, blue = channels.astype(np.uint32).T
    is_in_field = np.isin(patch.ravel(), field_nodes)
    alpha = np.where(is_in_field, _MAX_CHANNEL_VALUE, _OUTSIDE_FIELD_ALPHA).astype(np.uint32)
    marks: list[Mark] = [Image(palette.pack_channels(red, green, blue, alpha).reshape(patch.shape))]

    luminance = (0.3 * red + 0.6 * green + 0.1 * blue).reshape(patch.shape)
    for rank, (row, column) in enumerate(coordinates - (top, left), 1):
        is_light = luminance[row, column] > _LIGHT_PIXEL_THRESHOLD
        color = palette.DARK_TEXT if is_light else palette.LIGHT_TEXT
        marks.append(Text(x=column, y=row, text=str(rank), color=color))
    height, width = patch.shape
    return Panel(
        title="Image patch",
        cell=(0, 4, 1, 2),
        marks=tuple(marks),
        x=Axis(-0.5, width - 0.5),
        y=Axis(height - 0.5, -0.5),
        camera="patch",
    )
