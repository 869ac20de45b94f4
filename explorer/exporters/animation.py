"""Encodes a sequence of figures as a GIF or an MP4."""

import io
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from explorer.core.errors import InputError
from explorer.core.figure import Figure
from explorer.core.jobs import Job, Progress
from explorer.exporters.page import PAPER_WIDTHS, PageGeometry, draw_page
from explorer.views.common.page_layout import ExportSettings

MAX_FRAMES = 300
_PIXEL_WIDTHS = {"column": 640, "page": 1080, "slide": 1280}
_LAST_FRAME_DURATION_FACTOR = 3
_MP4_FRAME_RATE = 25


def write_animation(frames: Sequence[Figure], settings: ExportSettings, path: Path) -> Job[None]:
    """Write `frames` as an animation that holds its last frame longer than the others.

    Args:
        frames: The figures in playback order.
        settings: The paper size, and the duration of a frame as `pace`.
        path: The output file, with the suffix .gif or .mp4.

    Raises:
        InputError: If there are more than `MAX_FRAMES` frames, or ffmpeg is missing or fails.
    """
    if len(frames) > MAX_FRAMES:
        raise InputError(f"the animation has {len(frames):,} frames; the limit is {MAX_FRAMES}")
    check_encoder(path)
    images = yield from _render_frames(frames, settings)
    yield Progress(f"Writing {path.name}")
    images = [image.convert("RGB").resize(images[-1].size) for image in images]
    if path.suffix.lower() == ".gif":
        _encode_gif(images, settings.pace, path)
    else:
        repeated_images = [images[-1]] * (_LAST_FRAME_DURATION_FACTOR - 1)
        yield from _encode_mp4([*images, *repeated_images], settings.pace, path)


def _render_frames(frames: Sequence[Figure], settings: ExportSettings) -> Job[list[Image.Image]]:
    """Rasterize `frames` with one page geometry."""
    geometry = PageGeometry()
    dpi = _PIXEL_WIDTHS[settings.paper] / PAPER_WIDTHS[settings.paper]
    images: list[Image.Image] = []
    # The last frame has the longest tick labels and legends, so it determines the geometry.
    for index, figure in enumerate(reversed(frames)):
        yield Progress(f"Drawing frame {index + 1} of {len(frames)}", index / len(frames))
        page = draw_page(figure, settings, geometry)
        images.append(Image.open(io.BytesIO(page.to_bytes("png", dpi))))
    return images[::-1]


def _encode_gif(images: Sequence[Image.Image], frame_seconds: float, path: Path) -> None:
    durations_ms = [1000 * frame_seconds] * len(images)
    durations_ms[-1] *= _LAST_FRAME_DURATION_FACTOR
    images[0].save(path, save_all=True, append_images=images[1:], duration=durations_ms, loop=0)


def _encode_mp4(images: Sequence[Image.Image], frame_seconds: float, path: Path) -> Job[None]:
    """Pipe RGB `images` through ffmpeg, and raise InputError unless it reports success."""
    # Players need even dimensions and a common frame rate.
    width = images[0].width // 2 * 2
    height = images[0].height // 2 * 2
    command = [
        _find_ffmpeg(),
        *("-v", "error", "-xerror", "-y"),
        *("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}"),
        *("-r", str(1 / frame_seconds), "-i", "-"),
        *("-pix_fmt", "yuv420p", "-r", str(_MP4_FRAME_RATE)),
        *("-crf", "10", "-q:v", "2"),  # the quality of H.264, and of the fallback MPEG-4
        str(path),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as encoder:
        assert encoder.stdin
        try:
            with suppress(BrokenPipeError):  # the exit status and stderr give the cause
                for image in images:
                    encoder.stdin.write(image.crop((0, 0, width, height)).tobytes())
                    yield Progress(f"Writing {path.name}")
            _, error_output = encoder.communicate()
        finally:
            encoder.kill()
    # Before version 6.1, ffmpeg logs a failure to write the trailer and still exits with 0.
    if encoder.returncode or error_output:
        reason = error_output.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(
            f"{path.name}: ffmpeg failed with exit status {encoder.returncode}: {reason}"
        )


def check_encoder(path: Path) -> None:
    """Raise InputError if the animation format of `path` needs ffmpeg, and it is missing."""
    if path.suffix.lower() == ".mp4":
        _find_ffmpeg()


def _find_ffmpeg() -> str:
    import imageio_ffmpeg

    try:
        return imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError:
        raise InputError("an MP4 needs the program ffmpeg; install it, or export a GIF") from None
