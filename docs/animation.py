"""Record smoothing.gif, the animation in the README: python docs/animation.py"""

from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from explorer.gui.window import MainWindow
from explorer.samples.builtin import DEFAULT_SAMPLE

OUTPUT_PATH = Path(__file__).with_name("smoothing.gif")
DEPTHS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
GIF_COLOR_COUNT = 256
FRAME_MILLISECONDS = 450
LAST_FRAME_MILLISECONDS = 2000
POLL_INTERVAL_MILLISECONDS = 400


def wait_until_idle(window: MainWindow) -> None:
    """Run the event loop until `window` has computed and drawn its figure."""
    event_loop = QEventLoop()

    def quit_if_idle() -> None:
        if window.is_idle:
            event_loop.quit()

    timer = QTimer(interval=POLL_INTERVAL_MILLISECONDS)
    timer.timeout.connect(quit_if_idle)
    timer.start()
    event_loop.exec()
    timer.stop()


def capture_frame(window: MainWindow, depth: int) -> Image.Image:
    """Return a palette-mode screenshot of `window` at `depth`."""
    window.store.set_setting("depth", depth)
    wait_until_idle(window)
    screenshot = ImageQt.fromqpixmap(window.grab()).convert("RGB")
    return screenshot.quantize(GIF_COLOR_COUNT, dither=Image.Dither.NONE)


def record_animation() -> None:
    """Write one frame of the default sample for each of `DEPTHS` to `OUTPUT_PATH`."""
    window = MainWindow()
    window.resize(1480, 780)
    window.show()
    window.graphs.open_source(DEFAULT_SAMPLE)
    wait_until_idle(window)
    frames = [capture_frame(window, depth) for depth in DEPTHS]
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [LAST_FRAME_MILLISECONDS]
    frames[0].save(OUTPUT_PATH, append_images=frames[1:], duration=durations, loop=0)
    window.close()


if __name__ == "__main__":
    application = QApplication([])
    record_animation()
