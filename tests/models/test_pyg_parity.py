"""With the same weights, each model's outputs and gradients equal PyG's on every backend."""

import numpy as np
import pytest
import torch
from scipy import sparse
from support.backends import (
    BACKEND_NAMES,
    assert_outputs_and_gradients_close,
    build_perturbed_network,
)
from support.graphs import compute_dense_filter, create_random_network
from support.pyg_reference_models import REFERENCE_MODEL_NAMES, ReferenceModel

import explorer
from explorer.core.graph import to_dense
from explorer.models import Architecture, get_node_model
from explorer.training.config import get_unused_settings

DEPTH = 4
HEAD_COUNT = 4
FEATURE_COUNT = 40
ALPHA = 0.2
LAM = 0.7
SMALL_NODE_COUNT = 40
LARGE_NODE_COUNT = 700
UNWEIGHTED_MODEL_NAMES = ("gat", "sage")
VARIANTS = [
    {"filter": "row"},
    {"filter": "column"},
    {"pairnorm": True},
    {"initial_residual": False},
    {"identity_mapping": False},
]
CASES = [
    *((name, {}, SMALL_NODE_COUNT, 8) for name in REFERENCE_MODEL_NAMES),
    *((name, {}, LARGE_NODE_COUNT, 72) for name in REFERENCE_MODEL_NAMES),
    *(
        (name, variant, SMALL_NODE_COUNT, 8)
        for name in REFERENCE_MODEL_NAMES
        for variant in VARIANTS
        # SGConv always normalizes symmetrically. test_sgc.py covers the other filters.
        if name != "sgc" and variant.keys().isdisjoint(get_unused_settings(get_node_model(name)))
    ),
]


def convert_linear(parameters, key, module_name):
    return {
        f"{module_name}.weight": parameters[key].T,
        f"{module_name}.bias": parameters[f"{key} bias"],
    }


def convert_layer(model_name, parameters, index):
    """Return the parameters of layer `index` under the names that its PyG module uses."""
    number = index + 1
    if model_name == "gat":
        head_count = HEAD_COUNT if number < DEPTH else 1
        source, target = parameters[f"scorers {number}"].view(2, 1, head_count, -1)
        return {
            "lin.weight": parameters[f"weight {number}"].T,
            "bias": parameters[f"bias {number}"],
            "att_src": source,
            "att_dst": target,
        }
    if model_name == "sage":
        root_weight = {"lin_r.weight": parameters[f"own {number}"].T}
        return convert_linear(parameters, f"neighbors {number}", "lin_l") | root_weight
    if model_name == "gcnii":
        return {"weight1": parameters["middle"][index]}
    if model_name == "gcnii-star":
        return {"weight1": parameters["middle"][index], "weight2": parameters["initial"][index]}
    if model_name == "jknet":
        weights = [parameters["first"], *parameters["middle"]]
        biases = parameters["biases"]
    elif model_name == "resgcn":
        weights = parameters["middle"]
        biases = parameters["middle biases"]
    else:
        weights = [parameters["first"], *parameters["middle"], parameters["last"]]
        biases = [parameters["first bias"], *parameters["middle biases"], parameters["bias"]]
    weight_key = "weight" if model_name == "mlp" else "lin.weight"
    return {weight_key: weights[index].T, "bias": biases[index]}


def convert_to_pyg_state_dict(model_name, parameters):
    """Return views of `parameters` under the keys of `ReferenceModel`."""
    if model_name == "sgc":
        return convert_linear(parameters, "first", "layers.0.lin")
    state_dict = {}
    for key in ("first", "last"):
        if model_name not in ("mlp", "gcn") and f"{key} bias" in parameters:
            state_dict |= convert_linear(parameters, key, key)
    if model_name != "appnp":
        for index in range(DEPTH):
            for key, value in convert_layer(model_name, parameters, index).items():
                state_dict[f"layers.{index}.{key}"] = value
    return state_dict


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
@pytest.mark.parametrize(("model_name", "variant", "node_count", "hidden"), CASES, ids=str)
def test_model_matches_pyg_outputs_and_gradients(
    backend_name, model_name, variant, node_count, hidden
):
    is_weighted = model_name not in UNWEIGHTED_MODEL_NAMES
    has_sparse_features = node_count == LARGE_NODE_COUNT
    nx_graph = create_random_network(1, node_count, features=FEATURE_COUNT, weighted=is_weighted)
    if has_sparse_features:
        for _, attributes in nx_graph.nodes(data=True):
            attributes["x"] = np.where(attributes["x"] > 1, attributes["x"], 0)
    graph = explorer.load(nx_graph, scale="none")
    assert sparse.issparse(graph.features) == has_sparse_features
    settings = {"depth": DEPTH, "hidden": hidden, "alpha": ALPHA, "lam": LAM, "heads": HEAD_COUNT}
    network = build_perturbed_network(graph, model_name, backend_name, **settings, **variant)
    parameters = network.weights.parameters
    device = network.device

    # PyG computes the symmetric normalization itself. It gets the others as edge weights.
    normalize = "filter" not in variant and model_name != "gat"
    if normalize:
        matrix = sparse.coo_array(graph.adjacency)
    else:
        matrix = sparse.coo_array(compute_dense_filter(nx_graph, variant.get("filter", "row"))[0])
    inputs = [
        torch.tensor(to_dense(graph.features), device=device).float(),
        torch.tensor(np.stack([matrix.col, matrix.row]), device=device).long(),
    ]
    if is_weighted:
        inputs.append(torch.tensor(matrix.data, device=device).float())
    architecture = Architecture(
        in_channels=FEATURE_COUNT,
        out_channels=3,
        depth=DEPTH,
        hidden_channels=hidden,
        alpha=ALPHA if variant.get("initial_residual", True) else 0.0,
        lam=LAM,
        heads=HEAD_COUNT,
        identity_mapping=variant.get("identity_mapping", True),
    )
    reference_model = ReferenceModel(
        model_name, architecture, pairnorm=variant.get("pairnorm", False), normalize=normalize
    )
    state_dict = convert_to_pyg_state_dict(model_name, parameters)
    expected = torch.func.functional_call(reference_model, state_dict, tuple(inputs), strict=True)

    logits = network.forward().logits
    assert_outputs_and_gradients_close(logits, expected, list(parameters.values()))
