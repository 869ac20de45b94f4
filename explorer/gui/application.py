"""Start Qt, and configure the process so that background jobs do not block the UI thread."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import (
    QAbstractEventDispatcher,
    QMessageLogContext,
    QTimer,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from explorer.core.import_options import ImportOptions
from explorer.core.settings import Settings
from explorer.gui.jobs import ui_idle_event
from explorer.gui.window import MainWindow
from explorer.kernels import parallel
from explorer.samples.builtin import DEFAULT_SAMPLE

# A repaint releases the GIL hundreds of times, and waits this long to reacquire it each time.
_SWITCH_INTERVAL_SECONDS = 1e-4
_GC_INTERVAL_MS = 250
_GC_THRESHOLD = 700
# Only an import, such as torch's, allocates this many objects, and they live until exit.
_GC_FREEZE_THRESHOLD = 20_000
_FATAL_EXIT_STATUS = 2


@contextmanager
def configure_responsive_process() -> Iterator[None]:
    """Reserve a core, the GIL and garbage collection for the UI thread within the context."""
    core_count = parallel.get_core_count()
    switch_interval = sys.getswitchinterval()
    parallel.set_core_count(core_count - 1)
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    # Automatic collection would destroy Qt objects on whichever thread triggers it.
    gc.disable()
    gc.freeze()
    gc_timer = QTimer(interval=_GC_INTERVAL_MS)
    gc_timer.timeout.connect(_collect_garbage)
    gc_timer.start()
    dispatcher = QAbstractEventDispatcher.instance()
    dispatcher.awake.connect(ui_idle_event.clear)
    dispatcher.aboutToBlock.connect(ui_idle_event.set)
    try:
        with threadpool_limits(parallel.get_core_count()):
            yield
    finally:
        dispatcher.awake.disconnect(ui_idle_event.clear)
        dispatcher.aboutToBlock.disconnect(ui_idle_event.set)
        ui_idle_event.set()
        gc_timer.stop()
        gc.unfreeze()
        gc.enable()
        sys.setswitchinterval(switch_interval)
        parallel.set_core_count(core_count)


def _collect_garbage() -> None:
    young_count, _, old_count = gc.get_count()
    if young_count > _GC_FREEZE_THRESHOLD:
        gc.collect(0)
        gc.freeze()
    elif young_count > _GC_THRESHOLD or old_count:
        gc.collect()


def _print_qt_message(message_type: QtMsgType, _: QMessageLogContext, message: str) -> None:
    first_line = message.strip().partition("\n")[0]
    print("hopscope:", first_line, file=sys.stderr, flush=True)
    if message_type == QtMsgType.QtFatalMsg:
        os._exit(_FATAL_EXIT_STATUS)  # Qt would abort and write a core dump.


def run_application(source: str | None, import_options: dict[str, str]) -> int:
    """Show the main window with `source`, run the event loop, and return the exit status."""
    options = Settings((ImportOptions(),)).with_values(**import_options)[ImportOptions]
    qInstallMessageHandler(_print_qt_message)
    application = QApplication(["Hopscope"])
    application.setDesktopFileName("hopscope")
    window = MainWindow()
    # The handler can interrupt a redraw, which would start jobs after the window had stopped them.
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    with configure_responsive_process():
        window.show()
        window.graphs.open_source(source or DEFAULT_SAMPLE, options)
        window.documents.offer_recovery()
        return application.exec()
