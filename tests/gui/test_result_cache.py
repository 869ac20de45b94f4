"""Cancellation and eviction of the computations that views request."""

import threading

import numpy as np

from explorer.core.jobs import Progress
from explorer.gui.result_cache import ResultCache
from explorer.views import smoothing
from explorer.views.common.scene import Computation


def test_status_bar_cancels_and_resumes_computation(user, monkeypatch):
    release_event = threading.Event()
    compute_depth_series = smoothing.compute_depth_series

    def compute_after_release(*arguments):
        while not release_event.wait(0.005):
            yield Progress("Waiting")
        return (yield from compute_depth_series(*arguments))

    monkeypatch.setattr(smoothing, "compute_depth_series", compute_after_release)
    cancel_button = user.window.status_bar.cancel_button
    user.type_into_control("filter", "row")
    user.wait_until(cancel_button.isVisible)
    user.click(cancel_button)
    user.wait_until()
    assert user.figure is None
    assert cancel_button.text() == "Resume"
    release_event.set()
    user.click(cancel_button)
    user.wait_until()
    assert "row filter" in user.figure.caption


def test_cache_evicts_least_recently_used_result(user):
    def allocate_100_bytes(key):
        yield Progress("")
        return np.zeros(100, np.uint8)

    cache = ResultCache(user.window.jobs, max_bytes=250)
    for key in 0, 1, 0, 2, 2:
        cache.fetch_result(Computation(allocate_100_bytes, (key,)))
        cache.cancel_unrequested(complete=True)
        user.wait_until()
    assert [computation.arguments for computation in cache.completed] == [(0,), (2,)]
