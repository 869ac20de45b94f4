import pytest
import torch
from support.backends import (
    assert_outputs_and_gradients_close,
    build_perturbed_network,
    compute_reference_loss,
)
from support.graphs import create_random_network

import explorer
from explorer.kernels.parallel import override_core_count
from explorer.models import run_layers

DROPOUT_SEED = 4


@pytest.mark.parametrize("core_count", [1, 3])
@pytest.mark.parametrize(("model_name", "unfused_layer_count"), [("gcn", 3), ("gcnii", 1)])
def test_fused_stack_matches_separate_layers_under_dropout(
    blocks, model_name, unfused_layer_count, core_count
):
    network = build_perturbed_network(
        blocks, model_name, depth=5, hidden=20, dropedge=0.3, filter="row"
    )
    network.drop_edges()
    with override_core_count(core_count):
        network.backend.dropout_rng.seed(DROPOUT_SEED)
        yielded_layers = []
        context = network.create_context(training=True)
        fused_output = run_layers(network.model(context), yielded_layers.append)
        network.backend.dropout_rng.seed(DROPOUT_SEED)
        expected_output = network.forward(training=True, record_activations=True)

        assert len(yielded_layers) == unfused_layer_count
        assert len(expected_output.activations) == 6
        assert_outputs_and_gradients_close(
            fused_output.logits, expected_output.logits, list(network.weights.parameters.values())
        )


def test_attention_gradient_matches_finite_differences_under_dropout():
    graph = explorer.load(create_random_network(0))
    network = build_perturbed_network(graph, "gat", depth=2, hidden=8, heads=2)

    def compute_loss():
        network.backend.dropout_rng.seed(DROPOUT_SEED)
        return compute_reference_loss(graph, network.forward(training=True).logits)

    attention = network.weights.parameters["scorers 1"]
    (gradient,) = torch.autograd.grad(compute_loss(), attention)
    step_size = 0.01
    step = step_size * gradient / gradient.norm()
    with torch.no_grad():
        attention += step
        upper_loss = compute_loss().item()
        attention -= 2 * step
        lower_loss = compute_loss().item()
    slope = (upper_loss - lower_loss) / (2 * step_size)
    assert slope == pytest.approx(gradient.norm().item(), rel=0.03)
