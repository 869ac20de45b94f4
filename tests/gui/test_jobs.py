"""Every background job ends exactly once."""

import threading

from polars.exceptions import PanicException

from explorer.core.jobs import Progress
from explorer.gui.jobs import JobResult


def test_canceled_job_ends_once_and_drops_result(user):
    release_event = threading.Event()

    def wait_for_release():
        release_event.wait()
        yield from ()  # Without a progress report, the job never notices the cancellation.
        return "late result"

    results = []
    thread = user.window.jobs.start_job(wait_for_release(), results.append)
    user.window.jobs.cancel_job(thread)
    user.window.jobs.cancel_job(thread)
    release_event.set()
    user.wait_until()
    assert results == [JobResult(status="canceled")]


def test_polars_panic_fails_job(user):
    def raise_panic():
        yield Progress("Reading")
        raise PanicException("index out of bounds")

    results = []
    user.window.jobs.start_job(raise_panic(), results.append)
    user.wait_until()
    assert results == [JobResult(status="failed", error="PanicException: index out of bounds")]
