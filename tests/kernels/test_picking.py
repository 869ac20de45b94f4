import numpy as np
import pytest
from matplotlib.path import Path

from explorer.kernels import picking

SCALE = 10.0
TRANSFORM = np.array([SCALE, SCALE, 0, 0])
IMAGE_HEIGHT = 100
PICK_RADIUS = 9.0


@pytest.fixture
def xy():
    """Random points that cover the image and a margin around it."""
    return np.random.default_rng(0).uniform(-1, 11, (20_000, 2)).astype(np.float32)


def test_compute_polygon_mask_matches_matplotlib_on_a_concave_polygon(xy):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    radii = np.random.default_rng(1).uniform(10, 49, (40, 1))
    vertices = 50 + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    expected = Path(vertices).contains_points(SCALE * xy.astype(float))
    assert expected.any()
    mask = picking.compute_polygon_mask(xy, TRANSFORM, vertices, IMAGE_HEIGHT)
    assert np.array_equal(mask, expected)


def test_find_nearest_point_matches_brute_force_search(xy):
    expected = np.linalg.norm(SCALE * xy - (31, 47), axis=1).argmin()
    assert picking.find_nearest_point(xy, TRANSFORM, 31.0, 47.0, PICK_RADIUS) == expected


def test_find_nearest_point_returns_minus_one_outside_the_radius(xy):
    assert picking.find_nearest_point(xy, TRANSFORM, 500.0, 0.0, PICK_RADIUS) == -1
