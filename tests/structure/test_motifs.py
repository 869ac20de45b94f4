"""Motifs agree with a direct computation on the receptive field tensors."""

from collections import Counter

import numpy as np
import pytest
from support.graphs import write_rings_and_trees

import explorer
from explorer.core.jobs import run_to_completion
from explorer.structure.motifs import count_motifs, find_frequent_motifs, find_top_activating_motifs
from explorer.structure.ranking import rank_nodes

FIELD_SIZE = 4


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return explorer.load(write_rings_and_trees(tmp_path_factory.mktemp("shapes")))


@pytest.fixture(scope="module")
def motif_counts(shapes):
    ranking = run_to_completion(rank_nodes(shapes, "wl"))
    return run_to_completion(count_motifs(shapes, ranking, FIELD_SIZE))


@pytest.fixture(scope="module")
def fields(shapes):
    """The receptive field of every node, followed by padding fields."""
    return explorer.fields(shapes, size=FIELD_SIZE, width=30)


def test_frequent_motifs_are_most_common_field_tensors(motif_counts, fields):
    has_root = fields.members[..., 0] >= 0
    tensor_counts = Counter(
        (node_tensor.tobytes(), edge_tensor.tobytes())
        for node_tensor, edge_tensor in zip(
            fields.nodes[has_root], fields.edges[has_root], strict=True
        )
    )
    expected = [count for _, count in tensor_counts.most_common(5)]
    assert [len(motif.roots) for motif in find_frequent_motifs(motif_counts, 5)] == expected


def test_top_activating_motif_maximizes_filter_response(shapes, motif_counts, fields):
    has_root = fields.members[..., 0] >= 0
    roots = fields.members[has_root][:, 0]
    inputs = fields.nodes[has_root].reshape(len(roots), -1)
    filters = np.random.default_rng(0).standard_normal((inputs.shape[1], 3))
    responses = inputs @ filters
    responses_by_root = dict(zip(roots, responses, strict=True))

    motifs_by_filter = find_top_activating_motifs(shapes, motif_counts, filters, 1)
    actual = [
        responses_by_root[motif.node_indices[0]][filter_index]
        for filter_index, (motif,) in enumerate(motifs_by_filter)
    ]
    assert actual == pytest.approx(responses.max(axis=0))
