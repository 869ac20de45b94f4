"""Rasterization of points and lines, compared with plain geometry."""

import numpy as np
import pytest

from explorer.kernels import raster

IDENTITY_TRANSFORM = np.array([1.0, 1.0, 0.0, 0.0])


def test_draw_sprites_blends_in_order_and_clips_to_the_image():
    pixels = np.full((4, 4), 0xFF000000, np.uint32)
    half_coverage = 128
    sprites = np.full(
        (1, raster.SUBPIXEL_COUNT, raster.SUBPIXEL_COUNT, 2, 2), half_coverage, np.uint16
    )
    xy = np.array([[1.5, 1.5], [2.5, 2.5], [-0.5, -0.5], [1e30, 0], [np.nan, 1]], np.float32)
    colors = np.array([0xFFC80000, 0xFF0000C8, 0xFF00C800, 0, 0], np.uint32)
    raster.draw_sprites(
        pixels, xy, IDENTITY_TRANSFORM, colors, np.zeros(len(xy), np.uint8), sprites
    )

    # The reference image has a margin of one pixel, so it needs no clipping.
    expected = np.zeros((6, 6, 3))
    for corner, rgb in [(2, [200, 0, 0]), (3, [0, 0, 200]), (0, [0, 200, 0])]:
        region = expected[corner : corner + 2, corner : corner + 2]
        region[:] = (region + rgb) / 2
    actual = pixels.view(np.uint8).reshape(4, 4, 4)[..., 2::-1]
    assert (actual == expected[1:5, 1:5]).all()


@pytest.mark.parametrize("seed", range(5))
def test_accumulate_line_coverage_adds_the_length_within_one_pixel_of_the_line(seed):
    xy = np.random.default_rng(seed).uniform(5, 195, (2, 2)).astype(np.float32)
    coverage = np.zeros((200, 200), np.float32)
    raster.accumulate_line_coverage(coverage, xy, IDENTITY_TRANSFORM, np.array([[0, 1]], np.int32))

    dx, dy = xy[1] - xy[0]
    length = np.hypot(dx, dy)
    assert abs(coverage.sum() - length) < 1.5
    y, x = np.nonzero(coverage)
    signed_distances = ((x + 0.5 - xy[0, 0]) * dy - (y + 0.5 - xy[0, 1]) * dx) / length
    assert abs(signed_distances).max() <= 1.001
