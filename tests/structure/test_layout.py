import itertools

import networkx as nx
import numpy as np
from scipy.spatial.distance import pdist

import explorer
from explorer.core.jobs import run_to_completion
from explorer.structure.layout import compute_layout


def test_layout_reports_frames_and_is_deterministic(blocks):
    frames = []
    positions = run_to_completion(
        compute_layout(blocks), lambda progress: frames.append(progress.partial_result)
    )
    assert any(frame is not None for frame in frames)
    np.testing.assert_array_equal(run_to_completion(compute_layout(blocks)), positions)


def test_layout_fits_the_unit_square_and_keeps_edges_short(blocks):
    positions = run_to_completion(compute_layout(blocks))
    assert abs(positions).max() <= 1
    sources, targets = blocks.edges.T
    edge_lengths = np.linalg.norm(positions[sources] - positions[targets], axis=1)
    assert edge_lengths.mean() < 0.6 * pdist(positions).mean()


def test_layout_gives_components_disjoint_bounding_boxes():
    networks = [nx.grid_2d_graph(6, 6), nx.cycle_graph(12), nx.star_graph(5), nx.empty_graph(4)]
    graph = explorer.load(nx.disjoint_union_all(networks))
    positions = run_to_completion(compute_layout(graph))
    components = [positions[graph.components == index] for index in range(graph.component_count)]
    for first, second in itertools.combinations(components, 2):
        is_before = first.max(axis=0) < second.min(axis=0)
        is_after = second.max(axis=0) < first.min(axis=0)
        assert (is_before | is_after).any()


def test_layout_of_a_star_has_no_outlying_pivots():
    positions = run_to_completion(compute_layout(explorer.load(nx.star_graph(4000))))
    radii = np.linalg.norm(positions - positions.mean(axis=0), axis=1)
    assert radii.max() < 3 * np.median(radii)
