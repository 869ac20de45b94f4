"""Size limits, checked before memory is allocated for a file or a computation."""

from explorer.core.errors import InputError

MAX_NODES = 50_000_000
MAX_EDGES = 500_000_000
MAX_BYTES = 16 * 2**30  # of an extracted file, and of any one array
MAX_NESTING_DEPTH = 100


def check_size_limits(
    node_count: int = 0, edge_count: int = 0, byte_count: int = 0, nesting_depth: int = 0
) -> None:
    """Check the given quantities against their limits.

    Args:
        node_count: A number of nodes, at most `MAX_NODES`.
        edge_count: A number of edges, at most `MAX_EDGES`.
        byte_count: The size of a file or an array, at most `MAX_BYTES`.
        nesting_depth: The depth of a file's nested elements, at most `MAX_NESTING_DEPTH`.

    Raises:
        InputError: If a quantity exceeds its limit.
    """
    for count, limit, unit in (
        (node_count, MAX_NODES, "nodes"),
        (edge_count, MAX_EDGES, "edges"),
        (byte_count, MAX_BYTES, "bytes"),
        (nesting_depth, MAX_NESTING_DEPTH, "levels of nesting"),
    ):
        if count > limit:
            raise InputError(f"{count:,} {unit} is over the limit of {limit:,}")
