"""Reference implementations of WL and of PATCHY-SAN's receptive fields, in networkx and igraph."""

import igraph
import networkx as nx

MAX_WL_ROUNDS = 16


def compute_wl_colors(network, initial_colors, round_count):
    """Run 1-WL on nodes 0 to n - 1. Colors are numbered in order of first occurrence."""
    colors = initial_colors
    for _ in range(round_count):
        signatures = [
            (colors[node], *sorted(colors[neighbor] for neighbor in network[node]))
            for node in network
        ]
        signature_colors = {}
        colors = [signature_colors.setdefault(key, len(signature_colors)) for key in signatures]
    return colors


def compute_wl_scores(network, max_rounds, initial_colors=None):
    """Return WL colors by node that sort by initial color, then by degree, then by later rounds."""
    colors = initial_colors or dict.fromkeys(network, 0)
    for _ in range(max_rounds):
        signatures = {
            node: (colors[node], len(neighbors), *sorted(colors[other] for other in neighbors))
            for node, neighbors in network.adj.items()
        }
        ranks = {signature: rank for rank, signature in enumerate(sorted(set(signatures.values())))}
        if len(ranks) == len(set(colors.values())):
            break
        colors = {node: ranks[signatures[node]] for node in network}
    return colors


def find_candidate_distances(network, root, size):
    """Return hop distances by node, for complete BFS layers until there are `size` nodes."""
    distances = {}
    for distance, layer in enumerate(nx.bfs_layers(network, root)):
        distances |= dict.fromkeys(layer, distance)
        if len(distances) >= size:
            break
    return distances


def build_reference_field(network, scores, node_codes, root, size):
    """Return the ordered nodes of the receptive field of `root`, without padding."""
    distances = find_candidate_distances(network, root, size)
    nodes = sorted(distances, key=lambda node: (distances[node], -scores[node]))[:size]
    subgraph = nx.empty_graph(len(nodes))
    subgraph.add_edges_from(
        (row, column)
        for row in range(len(nodes))
        for column in range(row)
        if network.has_edge(nodes[row], nodes[column])
    )
    initial_colors = {index: -distances[node] for index, node in enumerate(nodes)}
    local_scores = compute_wl_scores(subgraph, size, initial_colors)
    sort_keys = [(-local_scores[index], node_codes[node]) for index, node in enumerate(nodes)]
    colors = [sorted(set(sort_keys)).index(key) for key in sort_keys]
    permutation = igraph.Graph(len(nodes), list(subgraph.edges)).canonical_permutation(color=colors)
    return [nodes[index] for index in sorted(permutation, key=lambda index: sort_keys[index])]


def build_reference_fields(network, node_codes, size, width):
    """Return the receptive fields of the `width` nodes with the highest WL scores."""
    scores = compute_wl_scores(network, MAX_WL_ROUNDS)
    roots = sorted(network, key=lambda node: -scores[node])[:width]
    return [build_reference_field(network, scores, node_codes, root, size) for root in roots]
