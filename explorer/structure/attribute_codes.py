"""Integer codes for node and edge attributes, independent of the order of nodes and edges."""

import itertools

import numpy as np
from scipy import sparse

from explorer.core.columns import Matrix
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import raise_if_canceled
from explorer.formats.columns import require_column, to_categories

_MAX_ONE_HOT_DEGREE = 63
_HASH_FOLD_SHIFT = np.uint64(37)  # Moves a float's sign and exponent into the low bits.


def pack_pairs(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pack pairs of non-negative 32-bit integers into int64 keys that sort lexicographically."""
    return high.astype(np.int64) << 32 | low


def compute_dense_ranks(values: np.ndarray) -> np.ndarray:
    """Return the int32 index of each value among the sorted unique values.

    >>> compute_dense_ranks(np.array([70, 5, 70, 9])).tolist()
    [2, 0, 2, 1]
    """
    if values.dtype.kind == "i" and values.size and 0 <= values.min() <= values.max() < values.size:
        # Small non-negative integers are ranked by counting, which avoids a sort.
        is_present = np.bincount(values.ravel()) > 0
        return (np.cumsum(is_present, dtype=np.int32) - 1).take(values)
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def encode_rows(matrix: Matrix) -> np.ndarray:
    """Assign each row a code, such that two codes are equal if and only if the rows are.

    Rows are grouped by a random linear hash. The groups are then verified, and a collision
    triggers another attempt with a new seed.

    Args:
        matrix: Dense or CSR matrix of shape (rows, columns).

    Returns:
        Consecutive int32 codes of shape (rows,).
    """
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    # Adding 0.0 maps -0.0 to 0.0, so that equal values have equal bit patterns.
    bits = (values.astype(np.float64) + 0.0).view(np.uint64)
    bits ^= bits >> _HASH_FOLD_SHIFT
    if not isinstance(matrix, np.ndarray):
        bits = sparse.csr_array((bits, matrix.indices, matrix.indptr), shape=matrix.shape)
    for seed in itertools.count():
        multipliers = np.random.default_rng(seed).integers(0, 2**64, matrix.shape[1], np.uint64)
        raise_if_canceled()
        if isinstance(bits, np.ndarray):
            hashes = np.einsum("rc,c->r", bits, multipliers)
        else:
            hashes = bits @ multipliers
        _, first_rows, codes = np.unique(hashes, return_index=True, return_inverse=True)
        raise_if_canceled()
        mismatch_count = (bits != bits[first_rows[codes]]).sum()
        if not mismatch_count:
            break
    return codes.astype(np.int32)


def get_input_features(graph: Graph) -> Matrix:
    """Return a model's input matrix, of shape (nodes, channels).

    A graph collection without features gets the one-hot degree, clipped at 63.
    """
    if graph.has_features or not graph.collection:
        return graph.features
    degrees = np.minimum(graph.degrees, _MAX_ONE_HOT_DEGREE)
    node_indices = np.arange(len(degrees))
    return sparse.csr_array((np.ones(len(degrees), np.float32), (node_indices, degrees)))


def list_initial_colorings(graph: Graph) -> tuple[str, ...]:
    """List the values of the `start` setting that are valid for `graph`."""
    names = ["uniform"]
    if graph.class_count:
        names.append("labels")
    if graph.has_features:
        names.append("features")
    names.extend(name for name in graph.attributes if name != graph.label_column)
    return tuple(dict.fromkeys(names))


def encode_nodes(graph: Graph, start: str) -> np.ndarray:
    """Encode the nodes as the initial colors of a WL test.

    Args:
        graph: The graph.
        start: "uniform", "labels", "features" or the name of a node attribute.

    Returns:
        Non-negative codes of shape (nodes,). A missing value has a code of its own.

    Raises:
        InputError: If the graph does not have what `start` names.
    """
    if start == "uniform":
        return np.zeros(graph.node_count, np.int32)
    if start in ("labels", "features") and start not in graph.attributes:
        if start not in list_initial_colorings(graph):
            raise InputError(f"start={start!r} is not available: the graph has no {start}")
        if start == "labels":
            return graph.labels.codes + 1
        return encode_rows(graph.features)
    column = graph.attributes[require_column(graph.attributes, start)]
    return to_categories(column).codes + 1


def scatter_to_entries(
    graph: Graph, values: np.ndarray, fill_value: float, *, symmetric: bool
) -> np.ndarray:
    """Scatter the values of the stored edges to the entries of the adjacency matrix.

    Args:
        graph: A graph that has `stored_edges`.
        values: One value for each stored edge.
        fill_value: The value of an entry that no stored edge maps to.
        symmetric: Whether the edge (u, v) also maps to the entry (v, u).

    Returns:
        An array of shape (nnz,), in CSR order. Parallel edges are reduced by their maximum.
    """
    assert graph.stored_edges
    sources = np.asarray(graph.stored_edges.sources, np.int64)
    targets = np.asarray(graph.stored_edges.targets, np.int64)
    orientations = [(sources, targets)]
    if symmetric:
        orientations.append((targets, sources))

    entry_values = np.full(graph.adjacency.nnz, fill_value, values.dtype)
    entry_keys = pack_pairs(*graph.adjacency.tocoo().coords)
    for rows, columns in orientations:
        edge_keys = pack_pairs(rows, columns)
        entry_indices = np.searchsorted(entry_keys, edge_keys)
        has_entry = np.append(entry_keys, -1)[entry_indices] == edge_keys
        np.maximum.at(entry_values, entry_indices[has_entry], values[has_entry])
    return entry_values


def encode_edges(graph: Graph, attribute: str, use_direction: bool) -> np.ndarray | None:
    """Encode an edge attribute, the edge direction or both, as edge labels for a WL test.

    Args:
        graph: The graph.
        attribute: The name of an edge attribute, or "none".
        use_direction: Whether incoming and outgoing edges of a directed graph get different codes.

    Returns:
        Codes of shape (nnz,), in CSR order, or None if all edges are equivalent.
    """
    stored_edges = graph.stored_edges
    use_direction = use_direction and graph.directed
    if stored_edges is None or (attribute == "none" and not use_direction):
        return None
    if attribute == "none":
        codes = np.ones(len(stored_edges.sources), np.int64)
    else:
        column = stored_edges.attributes[
            require_column(stored_edges.attributes, attribute, "edges")
        ]
        # Code 0 is reserved for an absent edge, and code 1 for a missing value.
        codes = to_categories(column).codes.astype(np.int64) + 2
    outgoing_codes = scatter_to_entries(graph, codes, 0, symmetric=not use_direction)
    # The sparsity pattern is symmetric, so a stable sort by column transposes the entries.
    incoming_codes = outgoing_codes[np.argsort(graph.adjacency.indices, kind="stable")]
    return compute_dense_ranks(pack_pairs(outgoing_codes, incoming_codes))


def encode_edge_weights(graph: Graph) -> np.ndarray | None:
    """Return the dense ranks (nnz,) of the edge weights, or None if all weights are equal."""
    weights = graph.adjacency.data
    if len(weights) and np.ptp(weights):
        return compute_dense_ranks(weights)
    return None
