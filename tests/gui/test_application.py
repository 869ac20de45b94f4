"""Startup of the application."""

import signal
import subprocess
import sys

import pytest

import explorer
from explorer.gui import system_libraries

FIRST_FIGURE_SCRIPT = """
import socket, sys
from PySide6.QtWidgets import QApplication
from explorer.gui.canvas.figure_canvas import FigureCanvas
from explorer.cli import main

def report_figure(canvas, figure, transition_seconds):
    print(figure.panels[0].title, "torch" in sys.modules)
    QApplication.closeAllWindows()

socket.socket.connect = None
FigureCanvas.show_figure = report_figure
sys.exit(main([]))
"""


def test_startup_shows_sample_without_torch_or_network():
    process = subprocess.run(
        [sys.executable, "-c", FIRST_FIGURE_SCRIPT], capture_output=True, text=True, timeout=120
    )
    assert (process.returncode, process.stdout) == (0, "GCN: the graph at depth 32 False\n")


@pytest.mark.skipif(sys.platform == "win32", reason="the test sends SIGINT to the window")
def test_show_opens_window_in_subprocess(karate):
    process = explorer.show(explorer.wl(karate), block=False)
    assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="Qt needs system libraries only on Linux")
def test_startup_error_ends_with_install_command(monkeypatch):
    def can_load_library(library):
        return "cursor" not in library and "EGL" not in library

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(system_libraries, "_can_load_library", can_load_library)
    monkeypatch.setattr(system_libraries.shutil, "which", lambda name: name == "apt-get")
    assert system_libraries.get_startup_error().endswith(
        ": sudo apt-get install -y libegl1 libxcb-cursor0"
    )
