"""Canonical ordering of a small graph with node labels and edge labels.

The algorithm is an individualization-refinement search (McKay and Piperno, 2014). Colors are
hashes. A collision can only lengthen the search, because every automorphism is verified.
"""

from typing import NamedTuple

import numpy as np

from explorer.kernels.jit import CsrArrays, jit_without_refcounts

MAX_STORED_LEAVES = 200  # Leaves of the search tree that are stored to detect automorphisms.

# The work that is charged to the budget for each node, in addition to 1 for each edge.
_REFINEMENT_WORK_PER_NODE = 4
_LEAF_WORK_PER_NODE = 20

_SLOT_SHIFT = 40  # A color's slot in the hash table starts at this bit.

# Rows of `Workspace.color_table`.
_TABLE_COLORS = 0
_TABLE_SIZES = 1

# Rows of `Workspace.scratch`.
_SLOTS = 0  # By node: the slot of its color in the hash table.
_TWIN_INDICES = 1  # By node: its index among its twins.
_PATH = 2  # By level: the individualized node.
_LEAF_ORDER = 3  # By position: the node, in the current leaf.
_LEAF_POSITIONS = 4  # By node: the position, in the current leaf.
_TARGET_NODES = 5  # By level: a node of the target cell.
_SCRATCH_ROW_COUNT = 6

# Rows of each element of `Workspace.leaves`.
_STORED_ORDER = 0
_STORED_PATH = 1


class Workspace(NamedTuple):
    """The input, output and scratch memory of the search, for graphs of up to n nodes.

    numba passes every field by value in each call, so related vectors are rows of one array.

    Attributes:
        edge_labels: Input: the dense adjacency matrix with 0 for no edge, shape (n, n).
        node_labels: Input: shape (n,).
        order: Output: the nodes in canonical order, shape (n,).
        indptr: The CSR row pointers of `edge_labels`.
        indices: The CSR column indices of `edge_labels`.
        colors: The node colors at each level of the search tree.
        color_table: An open-addressing hash table from a color to the size of its cell.
        scratch: Integer vectors, by the row constants above.
        orbits: A union-find forest of the known orbits at each level.
        leaves: The node order and the path of each stored leaf.
        leaf_hashes: The graph's hash in the node order of each stored leaf.
    """

    edge_labels: np.ndarray
    node_labels: np.ndarray
    order: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    colors: np.ndarray
    color_table: np.ndarray
    scratch: np.ndarray
    orbits: np.ndarray
    leaves: np.ndarray
    leaf_hashes: np.ndarray


def allocate_workspace(max_nodes: int) -> Workspace:
    """Allocate an uninitialized workspace for graphs of up to `max_nodes` nodes."""
    return Workspace(
        edge_labels=np.empty((max_nodes, max_nodes), np.int32),
        node_labels=np.empty(max_nodes, np.int64),
        order=np.empty(max_nodes, np.int32),
        indptr=np.empty(max_nodes + 1, np.int32),
        indices=np.empty(max_nodes * max_nodes + 1, np.int32),
        colors=np.empty((max_nodes + 2, max_nodes), np.uint64),
        color_table=np.empty((2, 4 * max_nodes + 4), np.uint64),
        scratch=np.empty((_SCRATCH_ROW_COUNT, max_nodes + 1), np.int32),
        orbits=np.empty((max_nodes + 1, max_nodes), np.int32),
        leaves=np.empty((MAX_STORED_LEAVES, 2, max_nodes + 1), np.int32),
        leaf_hashes=np.empty(MAX_STORED_LEAVES, np.uint64),
    )


@jit_without_refcounts
def hash_integer(value: int) -> np.uint64:
    """Return the SplitMix64 hash of `value`. The constants are those of that generator."""
    bits = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@jit_without_refcounts
def build_adjacency_lists(workspace: Workspace, node_count: int) -> None:
    """Fill `workspace.indptr` and `workspace.indices` from `workspace.edge_labels`."""
    entry_count = 0
    for node in range(node_count):
        workspace.indptr[node] = entry_count
        for other in range(node_count):
            # Branch-free: always write the entry, and advance only if the edge exists.
            workspace.indices[entry_count] = other
            entry_count += workspace.edge_labels[node, other] != 0
    workspace.indptr[node_count] = entry_count


@jit_without_refcounts
def _count_colors(workspace: Workspace, node_count: int, colors: np.ndarray) -> int:
    """Return the number of distinct `colors`, and store each cell's size in the hash table."""
    table_colors = workspace.color_table[_TABLE_COLORS]
    cell_sizes = workspace.color_table[_TABLE_SIZES]
    slots = workspace.scratch[_SLOTS]
    capacity = 2
    while capacity < 2 * node_count:
        capacity *= 2
    for index in range(capacity):
        cell_sizes[index] = 0
    color_count = 0
    for node in range(node_count):
        slot = np.int64(colors[node] >> np.uint64(_SLOT_SHIFT)) & (capacity - 1)
        while cell_sizes[slot] and table_colors[slot] != colors[node]:
            slot = (slot + 1) & (capacity - 1)
        color_count += cell_sizes[slot] == 0
        table_colors[slot] = colors[node]
        slots[node] = slot
        cell_sizes[slot] += np.uint64(1)
    return color_count


@jit_without_refcounts
def refine_colors(
    workspace: Workspace, node_count: int, level: int, use_edge_labels: bool
) -> tuple[int, int]:
    """Refine `workspace.colors[level]` until it is stable. The next level is overwritten.

    Returns:
        The number of colors, and the work done.
    """
    colors = workspace.colors[level]
    next_colors = workspace.colors[level + 1]
    indptr = workspace.indptr
    color_count = _count_colors(workspace, node_count, colors)
    work = node_count
    while color_count < node_count:
        for node in range(node_count):
            total = np.uint64(0)
            for entry in range(np.uintp(indptr[node]), np.uintp(indptr[node + 1])):
                neighbor = np.uintp(workspace.indices[entry])
                label = workspace.edge_labels[node, neighbor] if use_edge_labels else 1
                # An odd multiplier is invertible modulo 2^64, so it loses no bits of the color.
                total += colors[neighbor] * np.uint64(2 * label + 1)
            next_colors[node] = hash_integer(total + (colors[node] >> np.uint64(1)))
        work += _REFINEMENT_WORK_PER_NODE * node_count + indptr[node_count]
        previous_color_count = color_count
        color_count = _count_colors(workspace, node_count, next_colors)
        for node in range(node_count):
            colors[node] = next_colors[node]
        if color_count <= previous_color_count:
            break
    return color_count, work


@jit_without_refcounts
def _individualize_twins(workspace: Workspace, node_count: int) -> bool:
    """Give distinct colors to twins, the nodes with equal neighbors, and return if there are any.

    Every order of a set of twins is equivalent, so the search does not need to branch on them.
    """
    colors = workspace.colors[0]
    twin_indices = workspace.scratch[_TWIN_INDICES]
    node_labels = workspace.node_labels
    edge_labels = workspace.edge_labels
    indptr = workspace.indptr
    has_twins = False
    for node in range(node_count):
        twin_indices[node] = 0
        for other in range(node - 1, -1, -1):
            if (
                colors[other] == colors[node]
                and node_labels[other] == node_labels[node]
                and indptr[other + 1] - indptr[other] == indptr[node + 1] - indptr[node]
            ):
                for entry in range(indptr[node], indptr[node + 1]):
                    neighbor = workspace.indices[entry]
                    if (
                        neighbor != other
                        and edge_labels[other, neighbor] != edge_labels[node, neighbor]
                    ):
                        break
                else:
                    twin_indices[node] = twin_indices[other] + 1
                    has_twins = True
                    break
    if has_twins:
        for node in range(node_count):
            colors[node] = hash_integer(colors[node] + np.uint64(twin_indices[node]))
    return has_twins


@jit_without_refcounts
def _hash_leaf(workspace: Workspace, node_count: int, colors: np.ndarray) -> np.uint64:
    """Sort the nodes by `colors` as the current leaf, and return the graph's hash in that order."""
    leaf_order = workspace.scratch[_LEAF_ORDER]
    positions = workspace.scratch[_LEAF_POSITIONS]
    for node in range(node_count):
        leaf_order[node] = node

    # Shellsort, which needs no allocation.
    gap = node_count // 8 + 1
    while gap:
        for position in range(gap, node_count):
            node = leaf_order[position]
            while position >= gap and colors[leaf_order[position - gap]] > colors[node]:
                leaf_order[position] = leaf_order[position - gap]
                position -= gap
            leaf_order[position] = node
        gap = (gap + 1) // 3
    for position in range(node_count):
        positions[leaf_order[position]] = position

    leaf_hash = np.uint64(0)
    for node in range(node_count):
        label_hash = hash_integer(workspace.node_labels[node])
        node_hash = hash_integer(label_hash + np.uint64(positions[node]))
        leaf_hash += node_hash
        for neighbor in workspace.indices[workspace.indptr[node] : workspace.indptr[node + 1]]:
            label = np.int64(workspace.edge_labels[node, neighbor])
            edge_key = np.uint64(positions[neighbor] + node_count * label)
            leaf_hash += hash_integer(node_hash + edge_key)
    return leaf_hash


@jit_without_refcounts
def _find_root(parents: np.ndarray, node: int) -> int:
    """Return the root of `node` in a union-find forest, with path halving."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@jit_without_refcounts
def _apply_automorphism(
    workspace: Workspace, node_count: int, depth: int, stored_leaf: np.ndarray
) -> int:
    """Merge the orbits under the automorphism that maps the current leaf to `stored_leaf`.

    Returns:
        The level at which the paths of the two leaves diverge, or -1 if the mapping is not an
        automorphism that maps one path to the other up to that level.
    """
    stored_order = stored_leaf[_STORED_ORDER]
    positions = workspace.scratch[_LEAF_POSITIONS]
    path = workspace.scratch[_PATH]
    twin_indices = workspace.scratch[_TWIN_INDICES]
    node_labels = workspace.node_labels
    edge_labels = workspace.edge_labels
    for node in range(node_count):
        image = stored_order[positions[node]]
        if node_labels[image] != node_labels[node] or twin_indices[image] != twin_indices[node]:
            return -1
        for neighbor in workspace.indices[workspace.indptr[node] : workspace.indptr[node + 1]]:
            neighbor_image = stored_order[positions[neighbor]]
            if edge_labels[image, neighbor_image] != edge_labels[node, neighbor]:
                return -1
    for level in range(depth):
        if stored_order[positions[path[level]]] != stored_leaf[_STORED_PATH, level]:
            return -1
        if path[level] != stored_leaf[_STORED_PATH, level]:
            for parents in workspace.orbits[: level + 1]:
                for node in range(node_count):
                    root = _find_root(parents, node)
                    image_root = _find_root(parents, stored_order[positions[node]])
                    parents[max(root, image_root)] = min(root, image_root)
            return level
    return -1


@jit_without_refcounts
def _select_target_cell(workspace: Workspace, node_count: int, level: int) -> None:
    """Select the smallest non-singleton cell to branch on, and reset the orbits of `level`."""
    colors = workspace.colors[level]
    cell_sizes = workspace.color_table[_TABLE_SIZES]
    slots = workspace.scratch[_SLOTS]
    target = -1
    for node in range(node_count):
        workspace.orbits[level, node] = node
        size = cell_sizes[slots[node]]
        if size > 1 and (
            target < 0 or (size, colors[node]) < (cell_sizes[slots[target]], colors[target])
        ):
            target = node
    workspace.scratch[_TARGET_NODES, level] = target
    workspace.scratch[_PATH, level] = -1


@jit_without_refcounts
def find_canonical_order(workspace: Workspace, node_count: int, max_work: int) -> bool:
    """Fill `workspace.order` with the node order of the leaf that has the lowest hash.

    `build_adjacency_lists` must have been called.

    Returns:
        Whether the search finished within `max_work`. If not, the order is not canonical.
    """
    colors = workspace.colors
    path = workspace.scratch[_PATH]
    leaf_order = workspace.scratch[_LEAF_ORDER]
    for node in range(node_count):
        colors[0, node] = hash_integer(workspace.node_labels[node])
        workspace.order[node] = node
    color_count, work = refine_colors(workspace, node_count, 0, True)
    if color_count < node_count and _individualize_twins(workspace, node_count):
        color_count, work = refine_colors(workspace, node_count, 0, True)

    level = 0
    leaf_count = 0
    min_hash = np.uint64(0)
    while True:
        if color_count < node_count and level < node_count:
            _select_target_cell(workspace, node_count, level)
        else:
            leaf_hash = _hash_leaf(workspace, node_count, colors[level])
            work += _LEAF_WORK_PER_NODE * node_count + workspace.indptr[node_count]
            if leaf_count == 0 or leaf_hash < min_hash:
                min_hash = leaf_hash
                for position in range(node_count):
                    workspace.order[position] = leaf_order[position]

            # An automorphism to a stored leaf prunes the subtree below their common ancestor.
            ancestor_level = -1
            for index in range(min(leaf_count, MAX_STORED_LEAVES)):
                if ancestor_level < 0 and workspace.leaf_hashes[index] == leaf_hash:
                    stored_leaf = workspace.leaves[index]
                    ancestor_level = _apply_automorphism(workspace, node_count, level, stored_leaf)
                    work += node_count * level
            if ancestor_level >= 0:
                level = ancestor_level
            else:
                if leaf_count < MAX_STORED_LEAVES:
                    workspace.leaf_hashes[leaf_count] = leaf_hash
                    for index in range(node_count):
                        workspace.leaves[leaf_count, _STORED_ORDER, index] = leaf_order[index]
                        workspace.leaves[leaf_count, _STORED_PATH, index] = path[index]
                leaf_count += 1
                level -= 1

        # Backtrack to the deepest level whose target cell has an unvisited orbit.
        node = node_count
        while level >= 0:
            target_color = colors[level, workspace.scratch[_TARGET_NODES, level]]
            node = path[level] + 1
            while node < node_count and (
                colors[level, node] != target_color
                or _find_root(workspace.orbits[level], node) != node
            ):
                node += 1
            if node < node_count:
                break
            level -= 1
        if level < 0 or work > max_work:
            return level < 0

        # Individualize that node, and refine.
        path[level] = node
        level += 1
        for other in range(node_count):
            colors[level, other] = colors[level - 1, other]
        colors[level, node] = hash_integer(colors[level, node] + np.uint64(level))
        color_count, refinement_work = refine_colors(workspace, node_count, level, True)
        work += refinement_work


@jit_without_refcounts
def canonicalize_graphs(
    start: int,
    stop: int,
    matrix: CsrArrays,
    graph_bounds: np.ndarray,
    node_labels: np.ndarray,
    max_work: int,
    positions: np.ndarray,
    is_canonical: np.ndarray,
    workspace: Workspace,
) -> None:
    """Compute the canonical order of the graphs from `start` to `stop` of a collection.

    Args:
        start: The first graph.
        stop: The end of the range of graphs.
        matrix: The block-diagonal adjacency matrix, whose values are edge labels.
        graph_bounds: The first node of each graph, followed by the node count.
        node_labels: Shape (node_count,).
        max_work: The search budget for each graph.
        positions: Output: each node's position in its graph's order, shape (node_count,).
        is_canonical: Output: whether each graph's search finished, shape (graph_count,).
        workspace: The calling thread's workspace. A graph that exceeds its size is skipped.
    """
    indptr, indices, edge_labels = matrix
    for graph in range(start, stop):
        offset = graph_bounds[graph]
        node_count = graph_bounds[graph + 1] - offset
        if node_count > len(workspace.node_labels):
            continue
        for node in range(node_count):
            workspace.node_labels[node] = node_labels[offset + node]
            for other in range(node_count):
                workspace.edge_labels[node, other] = 0
            for entry in range(indptr[offset + node], indptr[offset + node + 1]):
                workspace.edge_labels[node, indices[entry] - offset] = edge_labels[entry]
        build_adjacency_lists(workspace, node_count)
        is_canonical[graph] = find_canonical_order(workspace, node_count, max_work)
        for position in range(node_count):
            positions[offset + workspace.order[position]] = position
