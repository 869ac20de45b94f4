"""A progress bar on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from explorer.core.jobs import Progress, ProgressCallback

_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}|"
_DELAY_SECONDS = 0.5


@contextmanager
def open_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a bar, which appears only on a terminal and after a delay."""
    with tqdm(
        total=1, bar_format=_BAR_FORMAT, delay=_DELAY_SECONDS, disable=None, leave=False, miniters=0
    ) as bar:

        def update_bar(report: Progress) -> None:
            bar.set_description_str(report.text, refresh=False)
            bar.update((report.fraction or 0) - bar.n)

        yield update_bar
