"""Tests of the staging directories of `write_atomically`."""

import os
import subprocess
import sys
import time

from explorer.core.paths import write_atomically

SECONDS_PER_DAY = 24 * 3600


def test_write_removes_only_abandoned_staging_directories(tmp_path):
    script = (
        "import os, pathlib, sys; from explorer.core.paths import write_atomically\n"
        "with write_atomically(pathlib.Path(sys.argv[1])) as path: path.write_text('x'); "
        "os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "killed.csv"])
    assert len(list(tmp_path.iterdir())) == 1
    stale_directory = tmp_path / ".hopscope-abcd1234"
    recent_directory = tmp_path / ".hopscope-abcd5678"
    user_directory = tmp_path / ".hopscope-my-own-notes"
    for directory in stale_directory, recent_directory, user_directory:
        directory.mkdir()
    for directory in stale_directory, user_directory:
        os.utime(directory, (0, time.time() - 2 * SECONDS_PER_DAY))

    with write_atomically(tmp_path / "outer.csv") as outer_path:
        with write_atomically(tmp_path / "inner.csv") as inner_path:
            inner_path.write_text("inner")
        outer_path.write_text("outer")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"outer.csv", "inner.csv", recent_directory.name, user_directory.name}
