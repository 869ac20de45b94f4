"""Built-in sample graphs. They are built at run time, so they need no files and no network."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explorer.core.columns import STRING_DTYPE, Categories
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.columns import to_categories
from explorer.formats.disjoint_union import build_disjoint_union
from explorer.formats.in_memory import from_networkx
from explorer.formats.matrices import from_adjacency_matrix

type EdgeList = list[tuple[int, int]]


@dataclass(frozen=True)
class Sample:
    """A built-in graph.

    Attributes:
        title: The name in the Samples menu.
        make: Builds the graph, with the same result in every call.
    """

    title: str
    build: Callable[[], RawGraph]


def _set_labels(raw_graph: RawGraph, column_name: str, labels: Categories) -> None:
    """Add `labels` as the node column `column_name`, and make it the label column."""
    raw_graph.node_columns[column_name] = labels
    raw_graph.label_column = column_name


def _sample_block_edges(
    rng: np.random.Generator, classes: np.ndarray, p_within: float, p_between: float
) -> tuple[np.ndarray, ...]:
    """Return the sources and targets of a stochastic block model, with one draw per node pair."""
    probabilities = np.where(classes[:, None] == classes, p_within, p_between)
    return np.nonzero(np.triu(rng.random(probabilities.shape) < probabilities, 1))


def _build_block_model() -> RawGraph:
    """Build a stochastic block model with Gaussian features that are dominated by noise."""
    class_count = 4
    class_size = 250
    feature_count = 32
    mean_std = 0.3
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(class_count), class_size)
    sources, targets = _sample_block_edges(rng, classes, p_within=0.032, p_between=0.003)
    class_means = mean_std * rng.standard_normal((class_count, feature_count))
    features = class_means[classes] + rng.standard_normal((len(classes), feature_count))
    raw_graph = RawGraph(
        ids=build_sequential_ids(len(classes)), sources=sources, targets=targets, features=features
    )
    _set_labels(raw_graph, "block", to_categories(classes.astype(np.float64)))
    return raw_graph


def _build_birds() -> RawGraph:
    """Build a graph of six species, each defined by binary traits that the features measure."""
    trait_names = ("red", "crested", "long bill", "webbed", "sings")
    # Bit i, counted from the least significant, is trait i.
    trait_masks = {
        "finch": 0b11001,
        "heron": 0b10100,
        "grebe": 0b01110,
        "lark": 0b00011,
        "duck": 0b01000,
        "hoopoe": 0b10111,
    }
    class_size = 150
    features_per_trait = 3
    noise_std = 1.6
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(len(trait_masks)), class_size)
    node_masks = np.array(list(trait_masks.values()))[classes]
    traits = (node_masks[:, None] >> np.arange(len(trait_names))) & 1
    sources, targets = _sample_block_edges(rng, classes, p_within=0.016, p_between=0.003)
    means = traits.repeat(features_per_trait, axis=1)
    features = means + noise_std * rng.standard_normal(means.shape)
    raw_graph = RawGraph(
        ids=build_sequential_ids(len(classes)), sources=sources, targets=targets, features=features
    )
    for trait_name, values in zip(trait_names, traits.T, strict=True):
        column_name = f"concept: {trait_name}"
        raw_graph.node_columns[column_name] = values.astype(np.float64)
        raw_graph.excluded_columns[column_name] = "a concept"
    _set_labels(raw_graph, "species", Categories(classes.astype(np.int32), tuple(trait_masks)))
    return raw_graph


def _build_karate_club() -> RawGraph:
    """Build Zachary's karate club in its usual unweighted form, without the interaction counts."""
    import networkx as nx

    raw_graph = from_networkx(nx.karate_club_graph())
    raw_graph.edge_columns = {}
    raw_graph.label_column = "club"
    return raw_graph


def _build_digits() -> RawGraph:
    """Build the symmetrized 6-nearest-neighbor graph of scikit-learn's 1,797 digit images."""
    from sklearn.datasets import load_digits
    from sklearn.neighbors import kneighbors_graph

    image_size = 8
    images, digits = load_digits(return_X_y=True)
    adjacency = kneighbors_graph(images, n_neighbors=6)
    raw_graph = from_adjacency_matrix(adjacency.maximum(adjacency.T))
    raw_graph.features = images
    raw_graph.feature_names = tuple(
        f"pixel {row},{column}" for row in range(image_size) for column in range(image_size)
    )
    _set_labels(raw_graph, "digit", to_categories(digits.astype(np.float64)))
    return raw_graph


def _build_grid() -> RawGraph:
    """Build the 4-connected pixel grid of a noisy image of a disk."""
    import networkx as nx

    image_size = 24
    disk_radius = 8
    noise_std = 0.8
    channel_names = ("red", "green", "blue")
    rows, columns = np.divmod(np.arange(image_size**2), image_size)
    center = (image_size - 1) / 2
    is_in_disk = np.hypot(rows - center, columns - center) < disk_radius
    noise = np.random.default_rng(0).standard_normal((image_size**2, len(channel_names)))

    raw_graph = from_adjacency_matrix(
        nx.to_scipy_sparse_array(nx.grid_2d_graph(image_size, image_size))
    )
    raw_graph.features = is_in_disk[:, None] + noise_std * noise
    raw_graph.feature_names = channel_names
    raw_graph.node_columns |= {"x": columns.astype(float), "y": rows.astype(float)}
    raw_graph.excluded_columns = {"x": "a coordinate", "y": "a coordinate"}
    raw_graph.is_y_inverted = True
    _set_labels(raw_graph, "in disk", to_categories(is_in_disk.astype(np.float64)))
    return raw_graph


def _build_southern_women() -> RawGraph:
    """Build the bipartite graph of event attendance of Davis, Gardner and Gardner (1941)."""
    import networkx as nx

    raw_graph = from_networkx(nx.davis_southern_women_graph())
    codes = to_categories(raw_graph.node_columns.pop("bipartite")).codes
    _set_labels(raw_graph, "side", Categories(codes, ("woman", "event")))
    return raw_graph


def _build_collection(edge_lists: dict[str, EdgeList]) -> RawGraph:
    """Build a collection with one graph and one class for each named edge list."""
    edge_arrays = [np.unique(np.sort(edges), axis=0) for edges in edge_lists.values()]
    node_counts = np.array([edges.max() + 1 for edges in edge_arrays])
    edge_counts = np.array([len(edges) for edges in edge_arrays])
    raw_graph = build_disjoint_union(node_counts, edge_counts, np.concatenate(edge_arrays))
    names = tuple(edge_lists)
    graph_table = RawGraph(ids=np.array(names, STRING_DTYPE))
    _set_labels(graph_table, "kind", Categories(np.arange(len(names), dtype=np.int32), names))
    raw_graph.graph_table = graph_table
    return raw_graph


def _build_cycle_edges(length: int, first_node: int = 0) -> EdgeList:
    return [(first_node + index, first_node + (index + 1) % length) for index in range(length)]


def _build_cayley_edges(generators: list[tuple[int, int]]) -> EdgeList:
    """Return the edges of the Cayley graph of Z₄ × Z₄ with the given `generators`."""
    size = 4
    edges = []
    for row, column in itertools.product(range(size), repeat=2):
        for row_step, column_step in generators:
            target = size * ((row + row_step) % size) + (column + column_step) % size
            edges.append((size * row + column, target))
    return edges


def _build_hexagon_pair() -> RawGraph:
    """Build two 2-regular graphs that 1-WL does not distinguish."""
    triangles = _build_cycle_edges(3) + _build_cycle_edges(3, first_node=3)
    return _build_collection({"hexagon": _build_cycle_edges(6), "two triangles": triangles})


def _build_decalin_pair() -> RawGraph:
    """Build two molecular skeletons that 1-WL does not distinguish."""
    decalin = [*_build_cycle_edges(10), (0, 5)]
    bicyclopentyl = [*_build_cycle_edges(5), *_build_cycle_edges(5, first_node=5), (0, 5)]
    return _build_collection({"decalin": decalin, "bicyclopentyl": bicyclopentyl})


def _build_shrikhande_pair() -> RawGraph:
    """Build two strongly regular graphs that neither 1-WL nor 2-FWL distinguishes."""
    shrikhande = _build_cayley_edges([(0, 1), (1, 0), (1, 1)])
    rook = _build_cayley_edges([(0, 1), (0, 2), (1, 0), (2, 0)])
    return _build_collection({"Shrikhande": shrikhande, "rook": rook})


SAMPLES = {
    "blocks": Sample("Block model", _build_block_model),
    "karate": Sample("Karate club", _build_karate_club),
    "digits": Sample("Digits", _build_digits),
    "birds": Sample("Birds, with known concepts", _build_birds),
    "grid": Sample("Grid", _build_grid),
    "bipartite": Sample("Women and events (bipartite)", _build_southern_women),
    "hexagon": Sample("Hexagon and two triangles", _build_hexagon_pair),
    "decalin": Sample("Decalin and bicyclopentyl", _build_decalin_pair),
    "shrikhande": Sample("Shrikhande and rook's graph", _build_shrikhande_pair),
}
DEFAULT_SAMPLE = "blocks"
