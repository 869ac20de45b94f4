"""A fuzz test of the window. Set `STRESS_ACTIONS=10000` for the long version."""

import gc
import os
import threading

import psutil
from PySide6.QtWidgets import QApplication, QDialog
from support.ui_fuzzer import UiFuzzer

ACTION_COUNT = int(os.environ.get("STRESS_ACTIONS", "250"))
SEED = int(os.environ.get("STRESS_SEED", "0"))
GC_INTERVAL = 50
CHECKPOINT_COUNT = 10
MIN_ACTIONS_FOR_MEMORY_CHECK = 5000
MAX_MEMORY_GROWTH = 1.15


def test_random_actions_cause_no_crash_stale_figure_or_leak(user, tmp_path, caplog):
    fuzzer = UiFuzzer(user, SEED, tmp_path)
    process = psutil.Process()
    rss_mebibytes = []
    for step in range(1, ACTION_COUNT + 1):
        fuzzer.run_random_action()
        if step % GC_INTERVAL == 0:
            gc.collect()  # The application collects on a timer.
        if step % (ACTION_COUNT // CHECKPOINT_COUNT) == 0:
            fuzzer.assert_consistent()
            rss_mebibytes.append(process.memory_info().rss // 2**20)
            print(f"{step} actions: {rss_mebibytes[-1]} MiB, {process.num_threads()} threads")
        assert not caplog.records, caplog.text
    assert all("resource_tracker" in str(child.cmdline()) for child in process.children())
    assert threading.active_count() <= 4 + os.cpu_count()
    assert fuzzer.discard_count > 0

    # After another graph is opened, nothing may reference the previous graphs and runs.
    assert len(fuzzer.seen_objects) > 0
    user.window.store.changed.disconnect(fuzzer.track_results)
    user.open_source("karate")
    fuzzer.assert_consistent()
    gc.collect()
    assert list(fuzzer.seen_objects) == []
    assert [widget for widget in QApplication.allWidgets() if isinstance(widget, QDialog)] == []
    if ACTION_COUNT >= MIN_ACTIONS_FOR_MEMORY_CHECK:
        assert max(rss_mebibytes[-3:]) < MAX_MEMORY_GROWTH * max(rss_mebibytes[:5])
