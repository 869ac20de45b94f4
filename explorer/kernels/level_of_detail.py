"""Level of detail: which points and edges of a large mark are drawn at a given zoom.

The window and the exporter share these rules. In every function, `transform` is the array
(sx, sy, tx, ty) that maps a position (x, y) to the pixel (sx·x + tx, sy·y + ty), as in
`kernels.raster`, and `shape` is the image's (height, width) in pixels.
"""

from collections.abc import Iterator

import numpy as np

from explorer.core.figure import Points, Segments
from explorer.core.styles import compute_edge_opacity
from explorer.kernels import raster

MAX_MARKERS = 40_000  # more visible points are drawn as a density image
MAX_EDGES = 150_000  # more edges are culled and subsampled

_MAX_LABELS = 60
# Above this estimate of the visible points, an exact count for the labels is unnecessary.
_MAX_LABEL_ESTIMATE = 20 * _MAX_LABELS
_POINT_SAMPLE_SIZE = 4096
_EDGE_SAMPLE_SIZE = 32_768
_CULLING_CHUNK_SIZE = 200_000
_DRAWING_CHUNK_SIZE = 4000

ImageShape = tuple[int, int]


def to_kernel_array(values: np.ndarray | int, dtype: type, length: int = 0) -> np.ndarray:
    """Return `values` as a C-contiguous, writable array of `dtype`.

    Any other layout would make numba recompile the kernel on the GUI thread. A scalar is repeated
    `length` times.
    """
    if isinstance(values, np.ndarray):
        return np.require(values, dtype, ["C", "W"])
    return np.full(length, values, dtype)


def compute_visibility_mask(xy: np.ndarray, transform: np.ndarray, shape: ImageShape) -> np.ndarray:
    """Return a boolean mask of the rows of `xy` that fall inside the image."""
    height, width = shape
    return raster.compute_viewport_mask(to_kernel_array(xy, np.float32), transform, height, width)


def estimate_visible_count(xy: np.ndarray, transform: np.ndarray, shape: ImageShape) -> int:
    """Return the number of visible rows of `xy`, estimated from a sample if there are many."""
    stride = _compute_sample_stride(len(xy), _POINT_SAMPLE_SIZE)
    visible_sample_count = int(compute_visibility_mask(xy[::stride], transform, shape).sum())
    return min(stride * visible_sample_count, len(xy))


def _compute_sample_stride(row_count: int, sample_size: int) -> int:
    """Return an odd stride that selects about `sample_size` of `row_count` rows."""
    return (row_count // sample_size) | 1


def rasterize_density(
    xy: np.ndarray, colors: np.ndarray, transform: np.ndarray, shape: ImageShape, stride: int = 1
) -> np.ndarray:
    """Rasterize points as a density image.

    Args:
        xy: The positions, of shape (point_count, 2).
        colors: Each point's packed color.
        transform: The mapping from positions to pixels.
        shape: The image's (height, width).
        stride: The step between the points that are drawn.

    Returns:
        Packed colors of shape `shape`. A pixel has the mean color of its points, and an opacity
        that increases with their number.
    """
    channel_sums = np.zeros((*shape, 4), np.uint32)
    raster.accumulate_colors(
        channel_sums,
        to_kernel_array(xy, np.float32),
        transform,
        to_kernel_array(colors, np.uint32),
        stride,
    )
    return raster.render_density_image(channel_sums)


def iter_visible_edges(
    mark: Segments, transform: np.ndarray, shape: ImageShape
) -> Iterator[np.ndarray]:
    """Yield the rows of `mark.endpoints` to draw, in chunks.

    Up to `MAX_EDGES` edges, all are yielded. Above that, only edges with a visible endpoint are,
    subsampled at a constant stride to about `MAX_EDGES` or fewer.
    """
    edge_count = len(mark.endpoints)
    if edge_count <= MAX_EDGES:
        yield mark.endpoints
        return
    is_visible = compute_visibility_mask(mark.xy, transform, shape)

    def select_visible(edges: np.ndarray) -> np.ndarray:
        return edges[is_visible.take(edges[:, 0]) | is_visible.take(edges[:, 1])]

    sample = mark.endpoints[:: _compute_sample_stride(edge_count, _EDGE_SAMPLE_SIZE)]
    estimated_visible_count = edge_count * len(select_visible(sample)) // len(sample)
    edges = mark.endpoints[:: 1 + estimated_visible_count // MAX_EDGES]
    for start in range(0, len(edges), _CULLING_CHUNK_SIZE):
        yield select_visible(edges[start : start + _CULLING_CHUNK_SIZE])


def rasterize_edges(
    pixels: np.ndarray, mark: Segments, transform: np.ndarray, color: int
) -> Iterator[None]:
    """Draw the edges of `mark` onto `pixels` in the packed `color`.

    The generator yields every few milliseconds, so that the caller can pause or cancel it.
    `pixels` changes only in the last step.
    """
    coverage = np.zeros(pixels.shape, np.float32)
    xy = to_kernel_array(mark.xy, np.float32)
    drawn_count = 0
    for edges in iter_visible_edges(mark, transform, pixels.shape):
        drawn_count += len(edges)
        for chunk in np.array_split(edges, 1 + len(edges) // _DRAWING_CHUNK_SIZE):
            raster.accumulate_line_coverage(
                coverage, xy, transform, to_kernel_array(chunk, np.int32)
            )
            yield
    opacity = mark.opacity
    if len(mark.endpoints) > MAX_EDGES:
        opacity = max(opacity, compute_edge_opacity(drawn_count))
    raster.blend_line_coverage(pixels, coverage, np.uint32(color), float(opacity))


def select_labeled_rows(mark: Points, transform: np.ndarray, shape: ImageShape) -> list[int]:
    """Return the rows of `mark.xy` whose names are drawn.

    These are the visible rows, if the zoom hides at least one point and leaves at most
    `_MAX_LABELS`. Otherwise the list is empty.
    """
    if (
        mark.get_name is None
        or estimate_visible_count(mark.xy, transform, shape) > _MAX_LABEL_ESTIMATE
    ):
        return []
    visible_rows = np.flatnonzero(compute_visibility_mask(mark.xy, transform, shape))
    if len(visible_rows) > _MAX_LABELS or len(visible_rows) == len(mark.xy):
        return []
    return visible_rows.tolist()
