"""The speed of WL refinement and receptive fields against networkx, and of complete commands."""

import subprocess
import sys
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import networkx as nx
from common import (
    DATA_DIRECTORY,
    compare_speed,
    create_random_graph,
    get_planetoid_path,
    measure_seconds,
)

import explorer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.structure_reference import build_reference_fields

WL_ROUND_COUNT = 5
FIELD_SIZE = 10
NCI1_FIELD_COUNT = 30  # per graph: the mean node count of NCI1


def benchmark_wl_refinement():
    """Compare WL color refinement with networkx on a random graph."""
    graph = create_random_graph(node_count=100_000, edge_count=500_000)
    nx_graph = nx.empty_graph(graph.node_count)
    nx_graph.add_edges_from(graph.edges.tolist())
    nx.set_node_attributes(nx_graph, "0", "initial_color")
    print("Colors by round:", explorer.wl(graph, rounds=WL_ROUND_COUNT).colors)
    compare_speed(
        "Five WL rounds, 100k nodes, 500k edges",
        lambda: explorer.wl(graph, rounds=WL_ROUND_COUNT),
        "networkx",
        lambda: nx.weisfeiler_lehman_subgraph_hashes(
            nx_graph, node_attr="initial_color", iterations=WL_ROUND_COUNT
        ),
        rounds=3,
    )


def benchmark_receptive_fields():
    """Compare receptive field construction with the reference on a power-law graph."""
    nx_graph = nx.barabasi_albert_graph(100_000, 3, seed=0)
    graph = explorer.load(nx_graph)
    degrees = dict(nx_graph.degree)
    compare_speed(
        "Fields, k = 10, on a power-law graph of 100k nodes",
        lambda: explorer.fields(graph),
        "networkx and igraph",
        lambda: build_reference_fields(nx_graph, degrees, FIELD_SIZE, len(nx_graph)),
        rounds=1,
        warm_up_baseline=False,
    )


def count_subtree_hashes(molecule):
    """Return the WL subtree features of a networkx graph, as counts by hash."""
    hashes_by_node = nx.weisfeiler_lehman_subgraph_hashes(
        molecule, node_attr="atom", iterations=WL_ROUND_COUNT, include_initial_labels=True
    )
    return Counter(color for colors in hashes_by_node.values() for color in colors)


def benchmark_nci1():
    """Compare receptive fields and WL subtree features with networkx on NCI1, if it exists."""
    path = DATA_DIRECTORY / "tu" / "NCI1"
    if not path.exists():
        return
    collection = explorer.load(path)
    disjoint_union = nx.Graph(collection.adjacency)
    atom_labels = {node: f"{code:02}" for node, code in enumerate(collection.labels.codes)}
    nx.set_node_attributes(disjoint_union, atom_labels, "atom")
    molecules = [
        disjoint_union.subgraph(collection.get_graph_nodes(index).tolist()).copy()
        for index in range(collection.graph_count)
    ]
    compare_speed(
        "Fields, k = 10, on NCI1",
        lambda: explorer.fields(collection),
        "networkx and igraph",
        lambda: [
            build_reference_fields(molecule, atom_labels, FIELD_SIZE, NCI1_FIELD_COUNT)
            for molecule in molecules
        ],
        rounds=1,
        warm_up_baseline=False,
    )
    compare_speed(
        "WL features of five rounds on NCI1",
        lambda: explorer.wl(collection, WL_ROUND_COUNT, "labels").features(),
        "networkx",
        lambda: [count_subtree_hashes(molecule) for molecule in molecules],
        rounds=3,
    )


def benchmark_commands():
    """Print the shorter of two durations of each command, including process startup."""
    for dataset in "cora", "pubmed":
        for command in "info", "wl", "fields", "smooth":
            command_line = [sys.executable, "-m", "explorer", command, get_planetoid_path(dataset)]
            run_command = partial(subprocess.run, command_line, check=True, capture_output=True)
            duration = min(measure_seconds(run_command) for _ in range(2))
            print(f"hopscope {command} on {dataset}: {duration:.2f} s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    benchmark_wl_refinement()
    benchmark_receptive_fields()
    benchmark_nci1()
    benchmark_commands()
