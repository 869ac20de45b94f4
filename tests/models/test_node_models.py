"""Properties that hold for every node-level model, or for a family of them."""

import pytest
import torch
from support.backends import build_network

import explorer
from explorer.kernels.parallel import override_core_count
from explorer.models import get_node_models


# The block model's classes do not follow from its structural concepts.
@pytest.mark.parametrize(
    "model_name", [name for name in get_node_models() if name != "concept-bottleneck"]
)
def test_model_uses_edges_at_default_depth_but_not_at_depth_zero(blocks, model_name):
    depth_zero_result = explorer.train(blocks, model_name, depth=0, epochs=60)
    default_result = explorer.train(blocks, model_name, depth=None, epochs=60)
    assert 0.5 < depth_zero_result.test_accuracy < 0.8
    assert default_result.test_accuracy > (0.6 if model_name == "mlp" else 0.9)


@pytest.mark.parametrize("model_name", ["unitary", "dagnn", "grand", "dgi"])
def test_model_outperforms_mlp_with_default_settings(blocks, model_name):
    result = explorer.train(blocks, model_name, device="cpu")
    mlp_result = explorer.train(blocks, "mlp", device="cpu")
    assert result.test_accuracy > mlp_result.test_accuracy + 0.1


@pytest.mark.parametrize("model_name", get_node_models())
def test_history_is_independent_of_core_count(blocks, model_name, monkeypatch):
    monkeypatch.setattr("explorer.kernels.parallel.MIN_PARALLEL_WORK", 0)
    settings = {"depth": 3, "epochs": 4, "device": "cpu"}
    if "dropedge" in get_node_models()[model_name].used_settings:
        settings["dropedge"] = 0.2
    initial_thread_count = torch.get_num_threads()
    histories = []
    for core_count in (1, 3):
        with override_core_count(core_count):
            histories.append(explorer.train(blocks, model_name, **settings).history)
    assert (histories[0] == histories[1]).all()
    assert torch.get_num_threads() == initial_thread_count


@pytest.mark.parametrize("model_name", get_node_models())
def test_forward_returns_activations_only_on_request(karate, model_name):
    network = build_network(karate, model_name, depth=3, hidden=8)
    output = network.forward()
    recorded_output = network.forward(record_activations=True)
    assert output.activations == ()
    assert [len(layer) for layer in recorded_output.activations] == [karate.node_count] * 4
    torch.testing.assert_close(recorded_output.logits, output.logits)


@pytest.mark.parametrize("model_name", ["gcn", "gcnii", "gcnii-star", "resgcn", "jknet", "unitary"])
def test_shared_weights_are_counted_once(blocks, model_name):
    def count_parameters(depth, shared_weights):
        result = explorer.train(
            blocks, model_name, depth=depth, shared_weights=shared_weights, epochs=2, device="cpu"
        )
        assert result.parameters == sum(weight.size for weight in result.weights.values())
        return result.parameters

    shared_increase = count_parameters(8, True) - count_parameters(4, True)
    unshared_increase = count_parameters(8, False) - count_parameters(4, False)
    assert shared_increase < unshared_increase / 4
