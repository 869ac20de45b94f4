"""A graph whose names are markup in spreadsheets, LaTeX, matplotlib or XML."""

import networkx as nx
from support.graphs import create_random_network

import explorer

SPECIAL_NAMES = ["=1+1", "$x$", "a_b", "<b>", 'Ж "é", &']


def create_graph_with_special_names():
    """Return a graph with `SPECIAL_NAMES` among its node ids, and the first three as classes."""
    network = nx.relabel_nodes(create_random_network(1, 30), dict(enumerate(SPECIAL_NAMES)))
    labels = {node: SPECIAL_NAMES[index % 3] for index, node in enumerate(network)}
    nx.set_node_attributes(network, labels, "label")
    network.name = "50% of a_b & <b>"
    return explorer.load(network)
