"""Tests that read exported animations back."""

import sys

import imageio_ffmpeg
import pytest
from PIL import Image

import explorer


@pytest.mark.parametrize(
    ("view", "frame_count", "settings"),
    [("wl", 3, {}), ("fields", 4, {}), ("train", 3, {"epochs": 3, "depth": 2})],
)
def test_gif_has_one_frame_per_timeline_value(karate, tmp_path, view, frame_count, settings):
    result = explorer.export(karate, tmp_path / "f.gif", view, paper="column", panel=1, **settings)
    with Image.open(result.path) as animation:
        assert animation.n_frames == frame_count
        assert animation.width == 640
        assert animation.info["duration"] == 500


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # read_frames does not close its pipes
def test_mp4_decodes_to_distinct_frames(karate, tmp_path):
    path = explorer.export(karate, tmp_path / "f.mp4", paper="column", panel=3, pace=0.04).path
    metadata, *frames = imageio_ffmpeg.read_frames(path)
    assert metadata["codec"] == "h264"
    assert metadata["size"][0] == 640
    assert len(frames) >= 28
    assert frames[0] != frames[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="the mock encoder is a shell script")
@pytest.mark.parametrize("exit_status", [0, 1])
def test_encoder_failure_preserves_existing_video(write, monkeypatch, exit_status):
    script = (
        '#!/bin/sh\nfor last; do :; done\necho stub > "$last"\n'
        f'echo "No space left on device" >&2\nexit {exit_status}\n'
    )
    encoder_path = write("ffmpeg", script)
    encoder_path.chmod(0o755)
    video_path = write("rounds.mp4", "old video")
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(encoder_path))
    message = f"ffmpeg failed with exit status {exit_status}: No space left on device"
    with pytest.raises(explorer.InputError, match=message):
        explorer.export("karate", video_path, "wl", paper="column")
    assert video_path.read_text() == "old video"
