import numpy as np
import pytest

from explorer.core.figure import Segments
from explorer.core.styles import unpack_colors
from explorer.kernels import level_of_detail

TRANSFORM = np.array([10.0, 10, 0, 0])
RED = 0xFFFF0000
BLUE = 0xFF0000FF


@pytest.fixture
def segments(monkeypatch):
    """9,000 random edges in the square from 0 to 10, with `MAX_EDGES` lowered to 500."""
    monkeypatch.setattr(level_of_detail, "MAX_EDGES", 500)
    rng = np.random.default_rng(0)
    return Segments(xy=rng.uniform(0, 10, (3000, 2)), endpoints=rng.integers(0, 3000, (9000, 2)))


def collect_visible_edges(segments, image_shape):
    return np.vstack(list(level_of_detail.iter_visible_edges(segments, TRANSFORM, image_shape)))


def test_rasterize_density_averages_colors_and_increases_opacity_with_point_count():
    xy = np.random.default_rng(0).uniform(5, 10, (5000, 2))
    xy[:3] = (1.01, 2.01), (1.02, 2.02), (3.01, 1.01)
    colors = np.full(5000, BLUE, np.uint32)
    colors[0] = RED
    image = unpack_colors(level_of_detail.rasterize_density(xy, colors, TRANSFORM, (100, 100)))
    two_point_pixel, one_point_pixel, empty_pixel = image[20, 10], image[10, 30], image[0, 0]
    assert two_point_pixel[:3].tolist() == [127, 0, 127]
    assert one_point_pixel[:3].tolist() == [0, 0, 255]
    assert two_point_pixel[3] > one_point_pixel[3] > empty_pixel[3] == 0


def test_iter_visible_edges_subsamples_to_max_edges(segments):
    assert 400 < len(collect_visible_edges(segments, image_shape=(100, 100))) <= 500


def test_iter_visible_edges_yields_all_edges_of_visible_nodes_when_zoomed_in(segments):
    is_visible = (segments.xy < 1).all(axis=1)
    expected = segments.endpoints[is_visible[segments.endpoints].any(axis=1)]
    assert np.array_equal(collect_visible_edges(segments, image_shape=(10, 10)), expected)
