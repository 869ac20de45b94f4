"""Software rasterization of antialiased points and lines into 0xAARRGGBB pixels.

In every function, `pixels` is a uint32 array of shape (height, width), and `xy` holds points in
data coordinates, shape (point_count, 2). `transform` is the array (sx, sy, tx, ty), which maps the
point (x, y) to the pixel coordinates (sx·x + tx, sy·y + ty).
"""

import numpy as np

from explorer.kernels.jit import jit_kernel

SUBPIXEL_COUNT = 4  # The number of sprite offsets within a pixel, on each axis.

_FULL_COVERAGE = 256
_COVERAGE_BITS = 8
_MAX_CHANNEL_VALUE = 255
_ALPHA_SHIFT = 24
_RED_SHIFT = 16
_GREEN_SHIFT = 8
_ALPHA_MASK = 0xFF000000
_RED_BLUE_MASK = 0x00FF00FF
_GREEN_MASK = 0x0000FF00

# The last axis of `color_sums`.
_RED = 0
_GREEN = 1
_BLUE = 2
_COUNT = 3

_OPACITY_POLE = 1.01  # Slightly above 1, so that the gain of an opaque line is finite.

# A density pixel is half opaque at this fraction of the mean count of the nonempty pixels.
_HALF_OPACITY_FRACTION = 0.45
_MAX_HALF_OPACITY_COUNT = 3
_DOMINANT_PIXEL_DIVISOR = 100  # A pixel is dominant if it has over 1/100 of all points.


@jit_kernel
def _blend_color(background: int, color: int, coverage: int) -> np.uint32:
    """Return the opaque blend of `color` over `background`, for a `coverage` from 0 to 256."""
    background_weight = np.uint32(_FULL_COVERAGE - coverage)
    color_weight = np.uint32(coverage)
    red_blue_mask = np.uint32(_RED_BLUE_MASK)
    green_mask = np.uint32(_GREEN_MASK)
    shift = np.uint32(_COVERAGE_BITS)
    # Red and blue are 16 bits apart, so one multiplication scales both.
    red_blue = np.uint32(
        (background & red_blue_mask) * background_weight + (color & red_blue_mask) * color_weight
    )
    green = np.uint32(
        (background & green_mask) * background_weight + (color & green_mask) * color_weight
    )
    rgb = ((red_blue >> shift) & red_blue_mask) | ((green >> shift) & green_mask)
    return np.uint32(rgb | np.uint32(_ALPHA_MASK))


@jit_kernel
def draw_sprites(
    pixels: np.ndarray,
    xy: np.ndarray,
    transform: np.ndarray,
    colors: np.ndarray,
    sprite_indices: np.ndarray,
    sprites: np.ndarray,
) -> None:
    """Blend a sprite into `pixels` at each point, in order.

    Args:
        pixels: The image to draw on.
        xy: The points. Those outside the image or not finite are skipped.
        transform: The map from data coordinates to pixels.
        colors: Each point's color, shape (point_count,).
        sprite_indices: Each point's index into `sprites`, shape (point_count,).
        sprites: Coverage from 0 to 256, shape (sprite_count, SUBPIXEL_COUNT, SUBPIXEL_COUNT, size,
            size). Axes 1 and 2 are the vertical and horizontal subpixel offsets.
    """
    height, width = pixels.shape
    size = sprites.shape[3]
    center_offset = (size - 1) / 2 - 0.5 / SUBPIXEL_COUNT
    for point in range(len(xy)):
        # Adding `size` keeps visible coordinates nonnegative, so that `int` rounds down.
        x = transform[0] * xy[point, 0] + transform[2] - center_offset + size
        y = transform[1] * xy[point, 1] + transform[3] - center_offset + size
        if not (0 <= x < width + size and 0 <= y < height + size):
            continue
        left = int(x) - size
        subpixel_x = np.uintp(int(x * SUBPIXEL_COUNT) % SUBPIXEL_COUNT)
        top = int(y) - size
        subpixel_y = np.uintp(int(y * SUBPIXEL_COUNT) % SUBPIXEL_COUNT)
        color = colors[point]
        sprite = sprite_indices[point]
        for row in range(max(0, -top), min(size, height - top)):
            for column in range(max(0, -left), min(size, width - left)):
                coverage = sprites[sprite, subpixel_y, subpixel_x, np.uintp(row), np.uintp(column)]
                pixel_y, pixel_x = np.uintp(top + row), np.uintp(left + column)
                pixels[pixel_y, pixel_x] = _blend_color(pixels[pixel_y, pixel_x], color, coverage)


@jit_kernel
def accumulate_line_coverage(
    coverage: np.ndarray, xy: np.ndarray, transform: np.ndarray, edges: np.ndarray
) -> None:
    """Add to each pixel of `coverage` the length of the line segments that cross it.

    Args:
        coverage: The totals, shape (height, width).
        xy: The points.
        transform: The map from data coordinates to pixels.
        edges: The indices into `xy` of each segment's endpoints, shape (edge_count, 2).
    """
    height, width = coverage.shape
    for edge in range(len(edges)):
        u, v = edges[edge, 0], edges[edge, 1]
        x0 = transform[0] * xy[u, 0] + transform[2] - 0.5
        y0 = transform[1] * xy[u, 1] + transform[3] - 0.5
        x1 = transform[0] * xy[v, 0] + transform[2] - 0.5
        y1 = transform[1] * xy[v, 1] + transform[3] - 0.5
        # From here on, x is the segment's major axis and x0 ≤ x1.
        is_steep = abs(y1 - y0) > abs(x1 - x0)
        x_limit, y_limit = (height, width) if is_steep else (width, height)
        if is_steep:
            x0, y0, x1, y1 = y0, x0, y1, x1
        if x0 > x1:
            x0, y0, x1, y1 = x1, y1, x0, y0
        if not (x1 > x0 and x1 >= 0 and x0 < x_limit) or max(y0, y1) < 0 or min(y0, y1) > y_limit:
            continue
        slope = (y1 - y0) / (x1 - x0)
        step_length = (1 + slope * slope) ** 0.5
        for x in range(int(max(x0 + 1, 0)), int(min(x1, x_limit - 1)) + 1):
            y = y0 + slope * (x - x0)
            if 0 <= y < y_limit - 1:
                floor_y = int(y)
                upper_length = step_length * (y - floor_y)
                if is_steep:
                    coverage[x, floor_y] += step_length - upper_length
                    coverage[x, floor_y + 1] += upper_length
                else:
                    coverage[floor_y, x] += step_length - upper_length
                    coverage[floor_y + 1, x] += upper_length


@jit_kernel
def blend_line_coverage(
    pixels: np.ndarray, coverage: np.ndarray, color: int, opacity: float
) -> None:
    """Blend `color` into `pixels` by the `coverage` from `accumulate_line_coverage`.

    One line has about the given `opacity`. Overlapping lines saturate at `color`.
    """
    gain = np.float32(opacity / (_OPACITY_POLE - opacity))
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            density = gain * coverage[row, column] if opacity < 1 else coverage[row, column]
            alpha = density / (1 + density) if opacity < 1 else min(density, 1)
            weight = np.uint32(_FULL_COVERAGE * alpha)
            pixels[row, column] = _blend_color(pixels[row, column], color, weight)


@jit_kernel
def compute_viewport_mask(
    xy: np.ndarray, transform: np.ndarray, height: int, width: int
) -> np.ndarray:
    """Return a mask of the points that fall within an image of `height` by `width` pixels."""
    mask = np.empty(len(xy), np.bool_)
    for point in range(len(xy)):
        x = transform[0] * xy[point, 0] + transform[2]
        y = transform[1] * xy[point, 1] + transform[3]
        # Branch-free, so that the loop vectorizes.
        mask[point] = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return mask


@jit_kernel
def accumulate_colors(
    color_sums: np.ndarray, xy: np.ndarray, transform: np.ndarray, colors: np.ndarray, stride: int
) -> None:
    """Add the color of every `stride`-th point to the totals of its pixel.

    Args:
        color_sums: The totals of red, green, blue and the point count, shape (height, width, 4).
        xy: The points.
        transform: The map from data coordinates to pixels.
        colors: Each point's color, shape (point_count,).
        stride: The step between the sampled points.
    """
    height, width = color_sums.shape[:2]
    for point in range(0, len(xy), stride):
        x = transform[0] * xy[point, 0] + transform[2]
        y = transform[1] * xy[point, 1] + transform[3]
        if 0 <= x < width and 0 <= y < height:
            row, column = np.uintp(y), np.uintp(x)
            color = colors[point]
            color_sums[row, column, _RED] += (color >> _RED_SHIFT) & _MAX_CHANNEL_VALUE
            color_sums[row, column, _GREEN] += (color >> _GREEN_SHIFT) & _MAX_CHANNEL_VALUE
            color_sums[row, column, _BLUE] += color & _MAX_CHANNEL_VALUE
            color_sums[row, column, _COUNT] += 1


@jit_kernel
def render_density_image(color_sums: np.ndarray) -> np.ndarray:
    """Return the density image of the `color_sums` from `accumulate_colors`.

    Each pixel has the mean color of its points and an opacity that increases with their count. A
    dominant pixel is dilated to 3 × 3, so that a collapsed embedding does not look empty.
    """
    height, width = color_sums.shape[:2]
    image = np.zeros((height, width), np.uint32)
    point_count = 0
    nonempty_count = 0
    for row in range(height):
        for column in range(width):
            point_count += color_sums[row, column, _COUNT]
            nonempty_count += color_sums[row, column, _COUNT] > 0
    half_opacity_count = np.float32(
        min(_HALF_OPACITY_FRACTION * point_count / max(nonempty_count, 1), _MAX_HALF_OPACITY_COUNT)
    )
    for row in range(height):
        for column in range(width):
            count = color_sums[row, column, _COUNT]
            if count == 0:
                continue
            is_dominant = _DOMINANT_PIXEL_DIVISOR * count > point_count
            if image[row, column] and not is_dominant:
                continue
            inverse_count = np.float32(1) / np.float32(count)
            red = int(inverse_count * color_sums[row, column, _RED])
            green = int(inverse_count * color_sums[row, column, _GREEN])
            blue = int(inverse_count * color_sums[row, column, _BLUE])
            alpha = int(_MAX_CHANNEL_VALUE / (1 + half_opacity_count * inverse_count))
            color = alpha << _ALPHA_SHIFT | red << _RED_SHIFT | green << _GREEN_SHIFT | blue
            radius = 1 if is_dominant else 0
            for y in range(max(row - radius, 0), min(row + radius + 1, height)):
                for x in range(max(column - radius, 0), min(column + radius + 1, width)):
                    image[y, x] = color
    return image


@jit_kernel
def blend_image(pixels: np.ndarray, image: np.ndarray, log2_scale: int) -> None:
    """Alpha-blend `image`, upscaled by a factor of 2^`log2_scale`, into `pixels`."""
    for row in range(pixels.shape[0]):
        image_row = image[row >> log2_scale]
        for column in range(pixels.shape[1]):
            color = image_row[np.uintp(column >> log2_scale)]
            alpha = color >> np.uint32(_ALPHA_SHIFT)
            pixels[row, column] = _blend_color(pixels[row, column], color, alpha)


@jit_kernel
def apply_colormap(
    values: np.ndarray, vmin: float, vmax: float, colormap: np.ndarray
) -> np.ndarray:
    """Return the color of each of `values`, clipped to the range from `vmin` to `vmax`.

    `colormap[:-1]` spans that range, and `colormap[-1]` is the color of NaN.
    """
    colors = np.empty(len(values), np.uint32)
    max_index = len(colormap) - 2
    scale = max_index / ((vmax - vmin) or 1)
    for index, value in enumerate(values):
        position = min(max((value - vmin) * scale, 0), max_index) + 0.5
        is_number = value == value
        colors[index] = colormap[np.uint32(position if is_number else max_index + 1)]
    return colors
