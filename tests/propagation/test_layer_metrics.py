import numpy as np

from explorer.core.activations import LayerActivations
from explorer.core.jobs import run_to_completion
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.layer_metrics import measure_layers

CHANNEL_COUNT = 32


def measure_outputs(graph, outputs):
    activations = LayerActivations(
        title="", names=(), layers=outputs, gradient_norms=np.zeros(len(outputs))
    )
    return run_to_completion(measure_layers(graph, activations, FilterSpec("row")))


def test_projections_are_invariant_under_rotation_and_scaling_of_a_layer(blocks):
    rng = np.random.default_rng(0)
    h = blocks.features * np.geomspace(9, 1, CHANNEL_COUNT)
    outputs = tuple(
        scale * h @ np.linalg.qr(rng.normal(size=(CHANNEL_COUNT, CHANNEL_COUNT))).Q
        for scale in (1, 1e-9, 50, 2)
    )
    metrics = measure_outputs(blocks, outputs)
    for projections in (metrics.pca_projections, metrics.discriminant_projections):
        assert projections[0].std() > 0.1
        assert np.allclose(projections[1:], projections[0], atol=1e-4)


def test_non_finite_layer_has_nan_metrics_and_a_zero_projection(blocks):
    metrics = measure_outputs(blocks, (blocks.features, np.full(blocks.features.shape, np.nan)))
    assert np.isnan(metrics.curves.rank).tolist() == [False, True]
    assert not metrics.pca_projections[1].any()
    assert not metrics.discriminant_projections[1].any()
