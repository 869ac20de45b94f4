"""Nothing by which a user selects a filter or a depth may depend on the test labels."""

from dataclasses import replace

import numpy as np
import pytest

import explorer
from explorer.core.columns import Categories
from explorer.core.graph import TEST
from explorer.core.jobs import run_to_completion
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter
from explorer.propagation.projection import project_features
from explorer.propagation.smoothness import SmoothnessEvaluator
from explorer.propagation.spectrum import compute_spectrum


@pytest.fixture
def relabeled_blocks(blocks):
    """Return the blocks sample with every test label set to class 0."""
    codes = np.where(blocks.split == TEST, 0, blocks.labels.codes)
    return replace(blocks, labels=Categories(codes, blocks.labels.names))


def compute_feature_metrics(graph):
    evaluator = SmoothnessEvaluator(graph, build_filter(graph, FilterSpec("row")))
    return evaluator.compute_row_metrics([graph.features.astype(float)])


def test_gfd_scores_ignore_test_labels(blocks, relabeled_blocks):
    assert explorer.filters(relabeled_blocks) == explorer.filters(blocks)


def test_label_energy_ignores_test_labels(blocks, relabeled_blocks):
    expected = run_to_completion(compute_spectrum(blocks, self_loop=1)).label_energy
    actual = run_to_completion(compute_spectrum(relabeled_blocks, self_loop=1)).label_energy
    assert expected is not None
    np.testing.assert_array_equal(actual, expected)


def test_discriminant_projection_ignores_test_labels(blocks, relabeled_blocks):
    expected = run_to_completion(project_features(blocks, use_labels=True))
    actual = run_to_completion(project_features(relabeled_blocks, use_labels=True))
    assert np.array_equal(actual, expected)


def test_row_metrics_ignore_test_labels(blocks, relabeled_blocks):
    assert compute_feature_metrics(relabeled_blocks) == compute_feature_metrics(blocks)
