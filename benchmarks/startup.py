"""The time from process start to the first complete figure, against an empty pyqtgraph plot."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

WARM_RUN_COUNT = 7

# Each script prints one line when its window is drawn. Hopscope's line is the longest interval
# between two iterations of the event loop, in seconds.
BASELINE_SCRIPT = """
import numba, pyqtgraph as pg, PySide6, scipy.sparse
application = pg.mkQApp()
plot = pg.PlotWidget()
plot.show()
application.processEvents()
print("drawn", flush=True)
import os; os._exit(0)
"""
HOPSCOPE_SCRIPT = """
import itertools, os, time
from PySide6.QtCore import QTimer
from explorer.cli import main
from explorer.gui.window import MainWindow

original_show = MainWindow.show
tick_times = []

def show_and_poll(window):
    def exit_if_drawn():
        tick_times.append(time.perf_counter())
        if window.canvas.figure and window.canvas.is_idle:
            window.repaint()
            intervals = (end - start for start, end in itertools.pairwise(tick_times))
            print(max(intervals, default=0), flush=True)
            os._exit(0)

    original_show(window)
    QTimer(window, interval=5, timeout=exit_if_drawn).start()

MainWindow.show = show_and_poll
main([])
"""


class Startup(NamedTuple):
    """A script's first line of output, and the time until it was printed."""

    output: bytes
    seconds: float


def measure_startup(script, environment):
    """Run `script` in a new process with `environment`, until its first line of output."""
    command = [sys.executable, "-c", script]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.readline()
        return Startup(output=output, seconds=time.perf_counter() - start_time)


def main():
    durations, baseline_durations = [], []
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"HOPSCOPE_CACHE": directory, "NUMBA_CACHE_DIR": directory}
        cold_start = measure_startup(HOPSCOPE_SCRIPT, environment)
        print(
            f"With nothing compiled: {cold_start.seconds:.1f} s; "
            f"longest stall {1000 * float(cold_start.output):.0f} ms"
        )
        for _ in range(WARM_RUN_COUNT):
            durations.append(measure_startup(HOPSCOPE_SCRIPT, environment).seconds)
            baseline_durations.append(measure_startup(BASELINE_SCRIPT, os.environ).seconds)
    seconds = statistics.median(durations)
    baseline_seconds = statistics.median(baseline_durations)
    print(
        f"Warm: {seconds:.2f} s; an empty plot: {baseline_seconds:.2f} s; "
        f"{seconds / baseline_seconds:.2f}x"
    )


if __name__ == "__main__":
    main()
