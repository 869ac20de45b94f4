"""Event loop helpers and frame timing. Importing this module creates the QApplication."""

import statistics
import time

import numpy as np
from common import measure_seconds
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

POLL_INTERVAL_MILLISECONDS = 5

application = QApplication([])


def wait_until(condition):
    """Run the event loop until `condition()` is true. Return its longest stall in milliseconds."""
    event_loop = QEventLoop()
    poll_times = [time.perf_counter()]

    def poll_condition():
        poll_times.append(time.perf_counter())
        if condition():
            event_loop.quit()

    timer = QTimer(interval=POLL_INTERVAL_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(poll_condition)
    timer.start()
    event_loop.exec()
    timer.stop()
    return 1000 * np.diff(poll_times).max()


def wait_seconds(seconds):
    """Run the event loop for `seconds`."""
    deadline = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() > deadline)


def benchmark_frames(window, title, apply_value, values):
    """Print the median and 95th percentile of the time to apply and draw each of `values`."""

    def draw_frame(value):
        apply_value(value)
        application.processEvents()  # rebuilds the figure
        window.canvas._frame_timer.stop()  # excludes the later frames of a transition
        application.processEvents()  # updates the graphics scenes
        application.processEvents()  # paints

    frame_milliseconds = [1000 * measure_seconds(draw_frame, value) for value in values]
    median = statistics.median(frame_milliseconds)
    percentile_95 = np.percentile(frame_milliseconds, 95)
    print(f"{title}: {median:.1f} ms a frame, 95% within {percentile_95:.1f} ms", flush=True)


def benchmark_slider(window, title):
    """Print the frame times of moving the playback slider to its end and back, twice."""
    slider = window.playback_bar.slider
    indices = [*range(slider.maximum()), *range(slider.maximum(), 0, -1)] * 2
    benchmark_frames(window, title, slider.setValue, indices)
