import gc

import pytest
from support.user import User

from explorer.gui.window import MainWindow


@pytest.fixture
def user(qtbot):
    """Yield a `User` at a window that shows the karate club. Check that no thread outlives it."""
    gc.disable()  # Automatic collection could destroy Qt objects on a job thread.
    window = MainWindow()
    window.resize(1280, 800)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    user = User(qtbot, window)
    user.open_source("karate")
    yield user
    threads = list(window.jobs.running_threads)
    window.documents.mark_saved()
    window.close()
    assert not any(thread.isRunning() for thread in threads)
    assert not window.jobs.running_threads
    window.deleteLater()
    qtbot.wait(1)
    gc.collect()
    gc.enable()
