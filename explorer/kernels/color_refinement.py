"""One round of Weisfeiler-Lehman color refinement: hash, group, and check for hash collisions."""

import numpy as np

from explorer.kernels.jit import jit_kernel

_KEY_BITS = 64
_FIBONACCI_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio.


@jit_kernel
def hash_neighborhoods(
    indptr: np.ndarray,
    indices: np.ndarray,
    colors: np.ndarray,
    color_hashes: np.ndarray,
    hash_bits: int,
) -> np.ndarray:
    """Return a uint64 key for each node's color and the multiset of its neighbors' colors.

    Args:
        indptr: The CSR row pointers of the adjacency matrix.
        indices: Its CSR column indices.
        colors: Each node's color, which fills the high bits of its key.
        color_hashes: A random uint64 for each node, equal for nodes of equal color.
        hash_bits: The number of low bits, which hold the sum of the neighbors' `color_hashes`.
    """
    keys = np.empty(len(indptr) - 1, np.uint64)
    mask = (np.uint64(1) << np.uint64(hash_bits)) - np.uint64(1)
    for node in range(len(keys)):
        total = np.uint64(0)
        for entry in range(np.uintp(indptr[node]), np.uintp(indptr[node + 1])):
            total += color_hashes[np.uintp(indices[entry])]
        keys[node] = (np.uint64(colors[node]) << np.uint64(hash_bits)) | (total & mask)
    return keys


@jit_kernel
def group_keys(keys: np.ndarray, groups: np.ndarray, first_nodes: np.ndarray) -> int:
    """Number the distinct `keys` in order of first occurrence, and return their count.

    Args:
        keys: Each node's uint64 key, shape (node_count,).
        groups: Output: each node's group, shape (node_count,).
        first_nodes: Output: each group's first node, shape (node_count,).
    """
    slot_bits = 1
    while 2**slot_bits < 2 * len(keys):
        slot_bits += 1
    # An open-addressing hash table from a key to its first node.
    table = np.full(2**slot_bits, -1, np.int32)
    slot_mask = np.uint64(2**slot_bits - 1)
    group_count = 0
    for node in range(len(keys)):
        slot = (keys[node] * _FIBONACCI_MULTIPLIER) >> np.uint64(_KEY_BITS - slot_bits)
        while table[slot] >= 0 and keys[np.uintp(table[slot])] != keys[node]:
            slot = (slot + np.uint64(1)) & slot_mask
        if table[slot] < 0:
            table[slot] = node
            first_nodes[group_count] = node
            groups[node] = group_count
            group_count += 1
        else:
            groups[node] = groups[np.uintp(table[slot])]
    return group_count


@jit_kernel
def has_equal_neighbor_colors(
    indptr: np.ndarray, indices: np.ndarray, colors: np.ndarray, representatives: np.ndarray
) -> bool:
    """Return whether every node has the multiset of neighbor colors of `representatives[node]`."""
    color_counts = np.zeros(len(colors), np.int32)
    one = np.uintp(1)  # Keeps the indices unsigned, which skips numba's wraparound check.
    for node in range(np.uintp(len(representatives))):
        other = np.uintp(representatives[node])
        if other != node:
            if indptr[node + one] - indptr[node] != indptr[other + one] - indptr[other]:
                return False
            for entry in range(np.uintp(indptr[other]), np.uintp(indptr[other + one])):
                color_counts[np.uintp(colors[np.uintp(indices[entry])])] += 1
            # The degrees are equal, so if no count becomes negative, all return to zero.
            for entry in range(np.uintp(indptr[node]), np.uintp(indptr[node + one])):
                color = np.uintp(colors[np.uintp(indices[entry])])
                color_counts[color] -= 1
                if color_counts[color] < 0:
                    return False
    return True
