import torch
from support.backends import build_network, copy_float64_parameters
from support.graphs import compute_dense_filter, create_random_network

import explorer


def test_dagnn_logits_and_mean_hops_match_dense_formula():
    nx_graph = create_random_network(1)
    graph = explorer.load(nx_graph)
    network = build_network(graph, "dagnn", depth=3)
    parameters = copy_float64_parameters(network)
    matrix = torch.tensor(compute_dense_filter(nx_graph, "symmetric")[0])
    x = torch.tensor(graph.features).double()
    hidden = (x @ parameters["first"] + parameters["first bias"]).relu()
    z = hidden @ parameters["last"] + parameters["last bias"]
    propagated = torch.stack([matrix.matrix_power(hop) @ z for hop in range(4)])
    gates = (propagated @ parameters["gate"] + parameters["gate bias"]).sigmoid()
    expected_mean_hops = torch.arange(4).double() @ gates[..., 0] / gates.sum(0)[:, 0]

    output = network.forward()
    (mean_hops,) = output.readouts.values()
    assert torch.allclose(output.logits.double(), (gates * propagated).sum(0), atol=1e-4)
    assert torch.allclose(mean_hops.double(), expected_mean_hops, atol=1e-4)
