"""The duration of each feature in the API, the command line and the window, on two graph sizes."""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA_DIRECTORY, format_skip_message, measure_seconds
from gui_timing import wait_until

import explorer
from explorer.gui.application import configure_responsive_process
from explorer.gui.window import MainWindow
from explorer.views import get_views

DATASET_PATHS = {
    "Texas": DATA_DIRECTORY / "geom-gcn" / "texas",
    "Facebook": DATA_DIRECTORY / "musae" / "facebook",
}
COMMANDS = ("info", "wl", "fields", "smooth", "filters", "train", "diagnose", "export")
SHORT_TRAINING_OPTIONS = {"model": "gcn", "epochs": 50}
# These views have no figure until a training job has run.
EXCLUDED_VIEWS = ("train", "errors", "diagnosis", "sweep", "recommend")


def benchmark_commands(path, output_directory):
    """Print the seconds that each command takes as an API call and as a process."""
    options_by_command = {
        "train": SHORT_TRAINING_OPTIONS,
        "diagnose": SHORT_TRAINING_OPTIONS,
        "export": {"out": output_directory / "figure.pdf", "view": "overview"},
    }
    graph = explorer.load(path)
    for command in COMMANDS:
        options = options_by_command.get(command, {})
        command_line = [sys.executable, "-m", "explorer", command, path]
        for name, value in options.items():
            command_line += [f"--{name}", str(value)]
        process_seconds = measure_seconds(
            subprocess.run, command_line, capture_output=True, check=True
        )
        api_seconds = measure_seconds(getattr(explorer, command), graph, **options)
        print(f"  {command}: API {api_seconds:.2f}, command {process_seconds:.2f}", flush=True)


def benchmark_views(window, path):
    """Print each view's seconds until its first figure, and the longest stall after that."""
    window.store.show_view("overview")
    window.graphs.open_source(path)
    wait_until(lambda: not window.graphs.is_loading and window.is_idle)
    for view_name in get_views():
        if view_name in EXCLUDED_VIEWS:
            continue
        window.store.show_view(view_name)
        latency = measure_seconds(wait_until, lambda: window.canvas.figure or window.is_idle)
        max_stall = wait_until(lambda: window.is_idle)
        print(
            f"  {view_name}: first picture {latency:.2f}; then a stall of {max_stall:.0f} ms",
            flush=True,
        )


def main():
    with tempfile.TemporaryDirectory() as output_directory:
        for title, path in DATASET_PATHS.items():
            if not path.exists():
                print(format_skip_message(path))
                continue
            print(title)
            benchmark_commands(path, Path(output_directory))
            with configure_responsive_process():
                window = MainWindow()
                window.show()
                benchmark_views(window, path)
                window.close()


if __name__ == "__main__":
    main()
