"""Graphs and oracles that several tests use."""

import os
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm

import explorer

DATA_DIRECTORY = Path(
    os.environ.get("HOPSCOPE_DATA", Path(__file__).parents[3] / "shared" / "data")
)
FILTERS = ("symmetric", "row", "column")


FILTER_SPEC_CASES = [
    {"filter": "identity"},
    {"filter": "row", "order": 3, "self_loop": 0},
    {"filter": "column", "order": 2, "self_loop": 2.5},
    {"filter": "blend", "balance": 0.3},
    {"filter": "lazy", "order": 2},
    {"filter": "pagerank", "teleport": 0.05},
    {"filter": "heat", "time": 4, "order": 2, "self_loop": 0},
    {"filter": "high-pass"},
]


def require_data_path(name):
    if not (DATA_DIRECTORY / name).exists():
        pytest.skip(f"the real data is absent ({name}); set HOPSCOPE_DATA")
    return DATA_DIRECTORY / name


@cache
def load_planetoid(name):
    return explorer.load(require_data_path(f"planetoid/ind.{name}.graph"))


def create_random_network(seed, nodes=40, features=5, weighted=False):
    """Return a seeded networkx graph, sparse enough to have several components."""
    generator = np.random.default_rng(seed)
    network = nx.gnm_random_graph(nodes, int(nodes * generator.uniform(0.8, 2.5)), seed=seed)
    for node, attributes in network.nodes(data=True):
        attributes.update(x=generator.standard_normal(features), label=f"class {node % 3}")
    if weighted:
        for *_, attributes in network.edges(data=True):
            attributes["weight"] = generator.uniform(0.2, 3)
    return network


def compute_dense_filter(network, name):
    """Return the dense filter matrix `name` and the degrees with self-loops."""
    adjacency = nx.to_numpy_array(network) + np.eye(len(network))
    degrees = adjacency.sum(axis=1)
    scale = {
        "symmetric": np.sqrt(np.outer(degrees, degrees)),
        "row": degrees[:, None],
        "column": degrees[None, :],
    }
    return adjacency / scale[name], degrees


def compute_dense_filter_from_spec(
    network, filter, order=1, balance=0.5, self_loop=1, teleport=0.15, time=2
):
    """Return the dense matrix of any filter, computed by matrix inverses and exponentials."""
    adjacency = nx.to_numpy_array(network)
    eye = np.eye(len(network))
    adjacency += np.diag(np.where(adjacency.any(axis=1), self_loop, 1))
    degrees = adjacency.sum(axis=1)
    row = adjacency / degrees[:, None]
    symmetric = adjacency / np.sqrt(np.outer(degrees, degrees))
    matrix = {
        "identity": eye,
        "row": row,
        "symmetric": symmetric,
        "column": row.T,
        "blend": degrees[:, None] ** (balance - 1) * adjacency * degrees**-balance,
        "lazy": (eye + row) / 2,
        "pagerank": teleport * np.linalg.inv(eye - (1 - teleport) * symmetric),
        "heat": expm(time * (symmetric - eye)),
        "high-pass": (eye - symmetric) / 2,
    }[filter]
    return np.linalg.matrix_power(matrix, order)


def get_edge_id_pairs(graph):
    return {frozenset(graph.ids[edge].tolist()) for edge in graph.edges}


def canonicalize_partition(colors):
    """Renumber `colors` by first occurrence, so that equal partitions compare equal."""
    indices = {}
    return [indices.setdefault(color, len(indices)) for color in colors]


def write_rings_and_trees(directory, inseparable=False):
    """Write a TU data set of 48 graphs to `directory`, and return that directory.

    Class 0 is cycles. Class 1 is trees or, if `inseparable`, pairs of cycles.
    """
    networks = []
    for index in range(48):
        size = 8 + index // 2 % 4
        counterpart = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(size - 3))
        counterpart = counterpart if inseparable else nx.balanced_tree(2, 4).subgraph(range(size))
        networks.append(counterpart if index % 2 else nx.cycle_graph(size))
    union = nx.disjoint_union_all(networks)
    files = {
        "A": [f"{a + 1}, {b + 1}" for a, b in union.edges],
        "edge_labels": [0 if inseparable else (a + b) % 7 // 6 for a, b in union.edges],
        "graph_indicator": np.repeat(range(1, 49), list(map(len, networks))),
        "node_labels": [
            0 if inseparable else int(union.degree[n] == 1 or n % 5 == 4) for n in union
        ],
        "graph_labels": np.arange(48) % 2,
    }
    for file_stem, rows in files.items():
        (directory / f"shapes_{file_stem}.txt").write_text("\n".join(map(str, rows)))
    return directory
