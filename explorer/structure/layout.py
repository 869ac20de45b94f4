"""Deterministic graph layouts: force-directed for any graph, stress majorization for a small one.

The force-directed layout starts from pivot MDS (Brandes and Pich, 2006), which recovers the global
structure, and then applies bounded short-range forces (after Zhong et al., 2023), which expand the
clusters.
"""

import itertools
import math
import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, raise_if_canceled
from explorer.kernels import forces
from explorer.kernels.parallel import parallelize_rows
from explorer.kernels.traversal import compute_hop_distances

_PROGRESS_TEXT = "Computing the layout"
_MIN_DISTANCE = 1e-9  # Guards divisions by a distance.

# Pivot MDS.
_PIVOT_COUNT = 32
_PREVIEW_PIVOT_COUNT = 5
_MIN_PREVIEW_EDGES = 500_000
_MIN_MDS_NODES = 8  # The forces alone lay out a smaller component.
_MIN_MDS_STD = 1e-12
_OUTLIER_QUANTILE = 0.97
_OUTLIER_SAMPLE_SIZE = 5000
_OUTLIER_MARGIN = 3
_MDS_JITTER = 0.3

# The force simulation.
_LINEAR_ATTRACTION = 0.04
_SHORT_RANGE_ATTRACTION = 0.2
_LONG_RANGE_REPULSION = 0.02
_GRAVITY = 0.003  # Contracts long paths, which would otherwise dominate the bounding box.
_MAX_UNSCALED_EDGES_PER_NODE = 3
_MASS_PER_NEIGHBOR = 0.3
_MOMENTUM = 0.8
_INITIAL_SPEED_LIMIT = 2.0
_MIN_SPEED_LIMIT = 0.01
_REPULSION_COST_PER_NODE = 2000
_MIN_FRAME_INTERVAL_SECONDS = 0.08
_FRAME_NODES_PER_SECOND = 200_000
_MAX_MORTON_COORDINATE = 2**16 - 1
_MORTON_MASKS_BY_SHIFT = {8: 0x00FF00FF, 4: 0x0F0F0F0F, 2: 0x33333333, 1: 0x55555555}

# Rotating and packing the components.
_ROTATION_COUNT = 90
_ROTATION_SAMPLE_SIZE = 2000
_MIN_COMPONENT_MARGIN = 1.5
_RELATIVE_COMPONENT_MARGIN = 0.015
_RELATIVE_COLUMN_HEIGHT = 0.85  # Of the side of a square with the components' total area.

# Stress majorization.
_DISCONNECTED_DISTANCE_FACTOR = 0.75  # Of the diameter.
_DISCONNECTED_WEIGHT = 0.3
_MIN_SINGLE_START_NODES = 40
_STRESS_START_COUNT = 4
_STRESS_ITERATIONS = 20
_STRESS_JITTER = 0.1
_GOLDEN_ANGLE = 2.4


class _ComponentIndex(NamedTuple):
    """The nodes by component, largest first: component c is `nodes[offsets[c]:offsets[c + 1]]`."""

    nodes: np.ndarray
    offsets: np.ndarray


def compute_layout(graph: Graph) -> Job[np.ndarray]:
    """Compute a force-directed layout, and report intermediate layouts as partial results.

    Returns:
        Positions of shape (nodes, 2) in [-1, 1]², which are identical on every run.
    """
    node_count = graph.node_count
    yield Progress(_PROGRESS_TEXT, 0.0)
    index = _ComponentIndex(
        nodes=np.argsort(graph.components, kind="stable"),
        offsets=np.concatenate([[0], np.cumsum(np.bincount(graph.components))]),
    )
    positions = yield from _run_pivot_mds(graph, index)

    iteration_count = _get_iteration_count(node_count)
    sorted_components = graph.components[index.nodes]
    node_masses = 1 + _MASS_PER_NEIGHBOR * graph.degrees[:, None]
    cells = np.zeros((2 * node_count, 3), np.int32)
    cell_masses = np.zeros((2 * node_count, 3))
    sorted_repulsion = np.zeros_like(positions)
    force = np.zeros_like(positions)
    velocity = np.zeros_like(positions)
    # Without a weaker attraction, a dense graph would contract to a point.
    attraction_scale = min(
        1.0, _MAX_UNSCALED_EDGES_PER_NODE * node_count / max(graph.edge_count, 1)
    )
    linear_attraction = _LINEAR_ATTRACTION * attraction_scale
    short_range_attraction = _SHORT_RANGE_ATTRACTION * attraction_scale
    frame_interval = _MIN_FRAME_INTERVAL_SECONDS + node_count / _FRAME_NODES_PER_SECOND
    last_frame_time = -math.inf

    for iteration in range(iteration_count):
        frame = None
        if time.monotonic() - last_frame_time > frame_interval:
            frame = _pack_components(graph, positions, index)
            last_frame_time = time.monotonic()
        yield Progress(_PROGRESS_TEXT, iteration / iteration_count, frame)

        # Barnes-Hut repulsion, with one quadtree for each component.
        component_bits = graph.components.astype(np.uint64) << np.uint64(32)
        codes = _compute_morton_codes(positions) | component_bits
        order = np.argsort(codes)
        sorted_positions = positions[order]
        roots = forces.build_quadtree(
            sorted_positions, codes[order], index.offsets, cells, cell_masses
        )
        parallelize_rows(
            forces.compute_repulsion,
            node_count,
            _REPULSION_COST_PER_NODE * node_count,
            sorted_positions,
            sorted_components,
            roots,
            cells,
            cell_masses,
            _LONG_RANGE_REPULSION,
            sorted_repulsion,
        )
        force[order] = sorted_repulsion
        forces.add_attraction(
            positions, graph.edges, linear_attraction, short_range_attraction, force
        )

        velocity = _MOMENTUM * velocity + (force - _GRAVITY * positions) / node_masses
        speed_limit = _INITIAL_SPEED_LIMIT * (1 - iteration / iteration_count) + _MIN_SPEED_LIMIT
        speeds = np.hypot(velocity[:, 0], velocity[:, 1])
        velocity *= speed_limit / np.maximum(speeds, speed_limit)[:, None]
        positions += velocity
    return _pack_components(graph, positions, index)


def _get_iteration_count(node_count: int) -> int:
    """Return the number of simulation steps, which decreases with the size of the graph."""
    if node_count < 5_000:
        return 300
    if node_count < 100_000:
        return 150
    return 60


def _run_pivot_mds(graph: Graph, index: _ComponentIndex) -> Job[np.ndarray]:
    """Embed the hop distances to farthest-first pivots, in all components at once."""
    rng = np.random.default_rng(0)
    distances = np.zeros((_PIVOT_COUNT, graph.node_count), np.float32)
    tie_breakers = rng.random(graph.node_count)
    nearest_pivot_distances = tie_breakers  # The first pivot of each component is random.
    for pivot_index in range(_PIVOT_COUNT):
        preview = None
        if pivot_index == _PREVIEW_PIVOT_COUNT and graph.edge_count > _MIN_PREVIEW_EDGES:
            # A preview from the first pivots makes a large graph usable seconds earlier.
            positions = _embed_distances(distances[:pivot_index], index, np.random.default_rng(1))
            preview = _pack_components(graph, positions, index)
        yield Progress(_PROGRESS_TEXT, 0.0, preview)

        maxima = np.maximum.reduceat(nearest_pivot_distances[index.nodes], index.offsets[:-1])
        pivots = np.flatnonzero(nearest_pivot_distances == maxima[graph.components])
        distances[pivot_index] = compute_hop_distances(graph.adjacency, pivots)
        pivot_distances = distances[pivot_index] + tie_breakers
        if pivot_index == 0:
            nearest_pivot_distances = pivot_distances
        else:
            nearest_pivot_distances = np.minimum(nearest_pivot_distances, pivot_distances)
    return _embed_distances(distances, index, rng)


def _embed_distances(
    distances: np.ndarray, index: _ComponentIndex, rng: np.random.Generator
) -> np.ndarray:
    """Apply classical MDS to `distances` (pivots, nodes) in each component; return (nodes, 2)."""
    positions = np.zeros((len(index.nodes), 2))
    for start, stop in itertools.pairwise(index.offsets):
        if stop - start < _MIN_MDS_NODES:
            break  # The remaining components are no larger.
        raise_if_canceled()
        nodes = index.nodes[start:stop]
        centered = np.square(distances.take(nodes, axis=1), dtype=np.float64)
        centered -= centered.mean(axis=0)
        centered -= centered.mean(axis=1, keepdims=True)
        raise_if_canceled()
        _, eigenvectors = np.linalg.eigh(centered @ centered.T)
        points = centered.T @ eigenvectors[:, ::-1][:, :2]
        std = max(points.std(), _MIN_MDS_STD)
        points = _rotate_to_min_bounding_box(points) * 0.5 * math.sqrt(len(nodes)) / std
        positions[nodes] = _clip_outliers(points)
    # Nodes with the same neighbors coincide, and no force would separate them.
    return positions + _MDS_JITTER * rng.standard_normal(positions.shape)


def _clip_outliers(points: np.ndarray) -> np.ndarray:
    """Limit the distance of `points` (n, 2) from the origin.

    In a star graph the pivots are far outliers, which would put all other nodes in one tree cell.
    """
    radii = np.hypot(points[:, 0], points[:, 1]) + _MIN_DISTANCE
    sampled_radii = radii[:: 1 + len(radii) // _OUTLIER_SAMPLE_SIZE]
    max_radius = 2 * np.quantile(sampled_radii, _OUTLIER_QUANTILE) + _OUTLIER_MARGIN
    return points * np.minimum(max_radius / radii, 1)[:, None]


def _rotate_to_min_bounding_box(positions: np.ndarray) -> np.ndarray:
    """Rotate `positions` (n, 2) to minimize the bounding box, which aligns a grid with the axes."""
    rotations = np.exp(1j * np.linspace(0, np.pi / 2, _ROTATION_COUNT, endpoint=False))
    points = positions[:, 0] + 1j * positions[:, 1]
    candidates = points[:: 1 + len(points) // _ROTATION_SAMPLE_SIZE, None] * rotations
    areas = np.ptp(candidates.real, axis=0) * np.ptp(candidates.imag, axis=0)
    rotated = points * rotations[np.argmin(areas)]
    if np.ptp(rotated.imag) > np.ptp(rotated.real):
        rotated *= 1j  # Panels have a landscape aspect ratio.
    return np.column_stack([rotated.real, rotated.imag])


def _compute_morton_codes(positions: np.ndarray) -> np.ndarray:
    """Quantize `positions` (n, 2) to 16 bits and interleave the bits of x and y."""
    minimum = positions.min()
    scale = _MAX_MORTON_COORDINATE / max(positions.max() - minimum, _MIN_DISTANCE)
    bits = ((positions - minimum) * scale).astype(np.uint64)
    for shift, mask in _MORTON_MASKS_BY_SHIFT.items():
        bits = (bits | bits << np.uint64(shift)) & np.uint64(mask)
    return bits[:, 0] | bits[:, 1] << np.uint64(1)


def _pack_components(graph: Graph, positions: np.ndarray, index: _ComponentIndex) -> np.ndarray:
    """Pack the components' bounding boxes into columns, largest first, and scale to [-1, 1]²."""
    sorted_positions = positions[index.nodes]
    minima = np.minimum.reduceat(sorted_positions, index.offsets[:-1])
    maxima = np.maximum.reduceat(sorted_positions, index.offsets[:-1])
    extents = maxima - minima
    box_sizes = extents + max(_MIN_COMPONENT_MARGIN, _RELATIVE_COMPONENT_MARGIN * extents.max())
    total_area = box_sizes.prod(axis=1).sum()
    max_column_height = max(box_sizes[:, 1].max(), _RELATIVE_COLUMN_HEIGHT * math.sqrt(total_area))

    centers = []
    column_left = column_width = column_height = 0.0
    for box_width, box_height in box_sizes.tolist():
        if column_height + box_height > max_column_height + _MIN_DISTANCE:
            column_left += column_width
            column_width = column_height = 0.0
        centers.append((column_left + box_width / 2, -column_height - box_height / 2))
        column_height += box_height
        column_width = max(column_width, box_width)
    translations = np.array(centers) - (minima + maxima) / 2
    return scale_to_unit_square(positions + translations[graph.components])


def compute_stress_layout(adjacency: np.ndarray) -> np.ndarray:
    """Lay out a small graph by stress majorization, which spaces cycles and paths evenly.

    It minimizes Σ (‖xᵢ - xⱼ‖ - dᵢⱼ)² / dᵢⱼ² over the hop distances d.

    Args:
        adjacency: Dense matrix of shape (nodes, nodes).

    Returns:
        Positions of shape (nodes, 2) in [-1, 1]².
    """
    node_count = len(adjacency)
    distances = sparse.csgraph.shortest_path(sparse.csr_array(adjacency), unweighted=True)
    is_disconnected = np.isinf(distances)
    diameter = distances[~is_disconnected].max()
    distances[is_disconnected] = _DISCONNECTED_DISTANCE_FACTOR * diameter + 2
    weights = np.where(is_disconnected, _DISCONNECTED_WEIGHT, 1) / np.maximum(distances, 1) ** 2
    np.fill_diagonal(weights, 0)

    # A cycle can converge to a twisted local minimum, so a small graph gets several starts.
    if node_count < _MIN_SINGLE_START_NODES:
        points = _build_initial_points(distances, _STRESS_START_COUNT)
        iteration_count = 2 * _STRESS_ITERATIONS
    else:
        points = _build_initial_points(distances, 1)
        iteration_count = _STRESS_ITERATIONS
    inverse_laplacian = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / node_count)
    for _ in range(iteration_count):
        differences = points[:, :, None] - points[:, None]
        lengths = np.maximum(abs(differences), _MIN_DISTANCE)
        points = (differences * (weights * distances / lengths)).sum(axis=2) @ inverse_laplacian
    stresses = (weights * (lengths - distances) ** 2).sum(axis=(1, 2))
    best_points = points[stresses.argmin()]
    positions = np.column_stack([best_points.real, best_points.imag])
    return scale_to_unit_square(_rotate_to_min_bounding_box(positions))


def _build_initial_points(distances: np.ndarray, start_count: int) -> np.ndarray:
    """Return complex positions (starts, nodes): rotated projections of classical MDS in 3-D."""
    centered = distances**2 - (distances**2).mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(centered.mean(axis=1, keepdims=True) - centered)
    coordinates = (eigenvectors * np.sqrt(abs(eigenvalues) / 2))[:, ::-1][:, :3].T
    x, y, z = np.pad(coordinates, ((0, 3 - len(coordinates)), (0, 0)))
    angles = np.pi * np.arange(start_count)[:, None] / _STRESS_START_COUNT
    points = x + 1j * (np.cos(angles) * y + np.sin(angles) * z)
    # Without jitter, nodes with the same neighbors would remain coincident.
    return points + _STRESS_JITTER * np.exp(1j * _GOLDEN_ANGLE * np.arange(len(distances)))


def scale_to_unit_square(positions: np.ndarray) -> np.ndarray:
    """Center `positions` (n, 2) and scale them uniformly to fit [-1, 1]², as float32."""
    centered = positions - (positions.min(axis=0) + positions.max(axis=0)) / 2
    return (centered / (abs(centered).max() or 1)).astype(np.float32)
