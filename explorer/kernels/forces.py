"""Forces for the force-directed layout. Repulsion uses the Barnes-Hut approximation.

The quadtree is stored in depth-first order in two arrays of shape (max_cells, 3): `cells` for the
integer attributes and `geometry` for the floating-point ones. A cell's attributes are adjacent in
memory because the traversal reads them together.
"""

import numpy as np

from explorer.kernels.jit import jit_kernel

MAX_LEAF_POINTS = 8
_STACK_CAPACITY = 128
_THETA_SQUARED = 0.8  # A cell acts as one mass if its size² is below this fraction of distance².

# Columns of `cells`.
_START = 0  # The cell's first point.
_STOP = 1  # The end of its range of points.
_NEXT_CELL = 2  # The next cell that is not a descendant.

# Columns of `geometry`.
_CENTER_X = 0
_CENTER_Y = 1
_SQUARED_SIZE = 2


@jit_kernel
def build_quadtree(
    xy: np.ndarray,
    morton_codes: np.ndarray,
    component_bounds: np.ndarray,
    cells: np.ndarray,
    geometry: np.ndarray,
) -> np.ndarray:
    """Build one tree for each connected component by splitting on the bits of its Morton codes.

    Args:
        xy: The positions, sorted by component and then by Morton code, shape (point_count, 2).
        morton_codes: Shape (point_count,).
        component_bounds: The first point of each component, followed by the point count.
        cells: Output: shape (2 * point_count, 3).
        geometry: Output: shape (2 * point_count, 3).

    Returns:
        The root cell of each component, followed by the cell count.
    """
    roots = np.zeros(len(component_bounds), np.int32)
    stack = np.zeros((_STACK_CAPACITY, 2), np.int32)
    cell_count = 0
    for component in range(len(component_bounds) - 1):
        stack[0, _START] = component_bounds[component]
        stack[0, _STOP] = component_bounds[component + 1]
        stack_size = 1
        while stack_size:
            stack_size -= 1
            start, stop = stack[stack_size, _START], stack[stack_size, _STOP]
            x = y = 0.0
            for point in range(start, stop):
                x += xy[point, 0]
                y += xy[point, 1]
            x, y = x / (stop - start), y / (stop - start)
            squared_radius = 0.0
            for point in range(start, stop):
                squared_distance = (xy[point, 0] - x) ** 2 + (xy[point, 1] - y) ** 2
                squared_radius = max(squared_radius, squared_distance)
            cells[cell_count, _START] = start
            cells[cell_count, _STOP] = stop
            geometry[cell_count, _CENTER_X] = x
            geometry[cell_count, _CENTER_Y] = y
            geometry[cell_count, _SQUARED_SIZE] = 2 * squared_radius
            cell_count += 1
            if stop - start > MAX_LEAF_POINTS:
                # Split at the highest differing bit, or in half if all codes are equal.
                differing_bits = morton_codes[start] ^ morton_codes[stop - 1]
                middle = (start + stop) // 2
                if differing_bits:
                    while differing_bits & (differing_bits - np.uint64(1)):
                        differing_bits &= differing_bits - np.uint64(1)
                    middle = start
                    while not morton_codes[middle] & differing_bits:
                        middle += 1
                stack[stack_size, _START] = middle
                stack[stack_size, _STOP] = stop
                stack[stack_size + 1, _START] = start
                stack[stack_size + 1, _STOP] = middle
                stack_size += 2
        roots[component + 1] = cell_count
    for cell in range(cell_count - 1, -1, -1):
        if cells[cell, _STOP] - cells[cell, _START] <= MAX_LEAF_POINTS:
            cells[cell, _NEXT_CELL] = cell + 1
        else:
            second_child = cells[cell + 1, _NEXT_CELL]
            cells[cell, _NEXT_CELL] = cells[second_child, _NEXT_CELL]
    return roots


@jit_kernel
def compute_repulsion(
    start: int,
    stop: int,
    xy: np.ndarray,
    components: np.ndarray,
    roots: np.ndarray,
    cells: np.ndarray,
    geometry: np.ndarray,
    long_range_strength: float,
    out: np.ndarray,
) -> None:
    """Compute the repulsive force on the points from `start` to `stop`.

    The force is Σ d·w·(w + long_range_strength) with w = 1 / (1 + |d|²), summed over the
    displacements d from the points of the same component.

    Args:
        start: The first point.
        stop: The end of the range of points.
        xy: The positions that were passed to `build_quadtree`.
        components: Each point's component, shape (point_count,).
        roots: The result of `build_quadtree`.
        cells: As filled by `build_quadtree`.
        geometry: As filled by `build_quadtree`.
        long_range_strength: The coefficient of the term that decays as 1 / |d|.
        out: The output, shape (point_count, 2).
    """
    for point in range(start, stop):
        x, y = xy[point, 0], xy[point, 1]
        force_x = force_y = 0.0
        cell = roots[components[point]]
        stop_cell = roots[components[point] + 1]
        while cell < stop_cell:
            dx, dy = x - geometry[cell, _CENTER_X], y - geometry[cell, _CENTER_Y]
            squared_distance = dx * dx + dy * dy
            if geometry[cell, _SQUARED_SIZE] < _THETA_SQUARED * squared_distance:
                w = 1 / (1 + squared_distance)
                mass = cells[cell, _STOP] - cells[cell, _START]
                strength = mass * w * (w + long_range_strength)
                force_x, force_y = force_x + strength * dx, force_y + strength * dy
                cell = cells[cell, _NEXT_CELL]
                continue
            is_leaf = cells[cell, _NEXT_CELL] == cell + 1
            if is_leaf:
                for other in range(cells[cell, _START], cells[cell, _STOP]):
                    dx, dy = x - xy[other, 0], y - xy[other, 1]
                    w = 1 / (1 + dx * dx + dy * dy)
                    strength = w * (w + long_range_strength)
                    force_x, force_y = force_x + strength * dx, force_y + strength * dy
            cell += 1
        out[point, 0] = force_x
        out[point, 1] = force_y


@jit_kernel
def add_attraction(
    xy: np.ndarray,
    edges: np.ndarray,
    spring_strength: float,
    short_range_strength: float,
    out: np.ndarray,
) -> None:
    """Add the attractive force of each edge to both of its endpoints.

    For a displacement d, the force is d·(spring_strength + short_range_strength / (1 + |d|²)).

    Args:
        xy: The positions, shape (point_count, 2).
        edges: Shape (edge_count, 2).
        spring_strength: The coefficient of the linear term.
        short_range_strength: The coefficient of the term that decays with the distance.
        out: The forces to add to, shape (point_count, 2).
    """
    for edge in range(len(edges)):
        u, v = edges[edge, 0], edges[edge, 1]
        dx, dy = xy[v, 0] - xy[u, 0], xy[v, 1] - xy[u, 1]
        strength = spring_strength + short_range_strength / (1 + dx * dx + dy * dy)
        out[u, 0] += strength * dx
        out[u, 1] += strength * dy
        out[v, 0] -= strength * dx
        out[v, 1] -= strength * dy
