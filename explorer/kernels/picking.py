"""Hit tests for the pointer and the lasso. `transform` is defined in the `raster` module."""

import numpy as np

from explorer.kernels.jit import jit_kernel


@jit_kernel
def find_nearest_point(
    xy: np.ndarray, transform: np.ndarray, x: float, y: float, radius: float
) -> int:
    """Return the index of the point nearest to pixel (`x`, `y`), or -1 if none is in `radius`."""
    nearest_point = -1
    min_squared_distance = radius * radius
    for point in range(len(xy)):
        dx = transform[0] * xy[point, 0] + transform[2] - x
        dy = transform[1] * xy[point, 1] + transform[3] - y
        squared_distance = dx * dx + dy * dy
        if squared_distance < min_squared_distance:
            nearest_point = point
            min_squared_distance = squared_distance
    return nearest_point


@jit_kernel
def compute_polygon_mask(
    xy: np.ndarray, transform: np.ndarray, vertices: np.ndarray, height: int
) -> np.ndarray:
    """Return a mask of the points inside a polygon, by the nonzero winding rule.

    Each point is tested only against the polygon edges that cross its pixel row.

    Args:
        xy: The points in data coordinates, shape (point_count, 2).
        transform: The map from data coordinates to pixels.
        vertices: The polygon in pixel coordinates, shape (vertex_count, 2).
        height: The number of pixel rows. Points outside these rows are excluded.
    """
    edges_by_row = np.empty((height, len(vertices)), np.int32)
    edge_counts = np.zeros(height, np.int32)
    for edge in range(len(vertices)):
        y0, y1 = vertices[edge - 1, 1], vertices[edge, 1]
        for row in range(max(int(min(y0, y1)), 0), min(int(max(y0, y1)) + 1, height)):
            edges_by_row[row, edge_counts[row]] = edge
            edge_counts[row] += 1
    mask = np.zeros(len(xy), np.bool_)
    for point in range(len(xy)):
        x = transform[0] * xy[point, 0] + transform[2]
        y = transform[1] * xy[point, 1] + transform[3]
        if 0 <= y < height:
            winding_number = 0
            for index in range(edge_counts[int(y)]):
                edge = edges_by_row[int(y), index]
                x0, y0 = vertices[edge - 1, 0], vertices[edge - 1, 1]
                x1, y1 = vertices[edge, 0], vertices[edge, 1]
                cross_product = (x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)
                # Branch-free, because these conditions are unpredictable.
                winding_number += int((y0 <= y) & (y < y1) & (cross_product > 0))
                winding_number -= int((y1 <= y) & (y < y0) & (cross_product < 0))
            mask[point] = winding_number != 0
    return mask
