"""The status bar, which shows the progress of the running job, and the error banner."""

import time

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QPushButton, QStatusBar

from explorer.core.jobs import Progress
from explorer.gui.job_runner import JobRunner
from explorer.gui.jobs import JobManager, JobThread
from explorer.gui.result_cache import ResultCache
from explorer.gui.widgets.labels import Caption, create_plain_label

# Showing a background computation that ends sooner would make the bar flicker.
_PROGRESS_DELAY_SECONDS = 0.2
_PROGRESS_STEP_COUNT = 1000
_PROGRESS_BAR_WIDTH = 160
_VERTICAL_PADDING = 14


class StatusBar(QStatusBar):
    """Shows the progress of one job with a Cancel button, or else the last status message."""

    def __init__(self, jobs: JobManager, result_cache: ResultCache, runner: JobRunner) -> None:
        super().__init__(sizeGripEnabled=False)
        self._jobs = jobs
        self._result_cache = result_cache
        self._runner = runner
        self._displayed_thread: JobThread | None = None
        self._message = ""
        self.message_label = Caption()
        self.counts_label = create_plain_label(name="muted")
        self.progress_bar = QProgressBar(textVisible=False, maximum=_PROGRESS_STEP_COUNT)
        self.progress_bar.setFixedWidth(_PROGRESS_BAR_WIDTH)
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setContentsMargins(10, 0, 10, 0)
        self.addWidget(self.message_label, 1)
        for widget in self.progress_bar, self.cancel_button, self.counts_label:
            self.addPermanentWidget(widget)

        self.cancel_button.clicked.connect(self._cancel_or_resume)
        jobs.ticked.connect(self.update_progress)
        runner.reported.connect(self.show_message)
        self.update_progress()

    def sizeHint(self) -> QSize:
        """Return a height that does not depend on whether the button is visible."""
        return QSize(0, self.fontMetrics().height() + _VERTICAL_PADDING)

    def show_message(self, text: str) -> None:
        """Show `text` whenever no job is displayed."""
        self._message = text
        self.update_progress()

    def update_progress(self) -> None:
        """Update the message, the progress bar and the button from the running jobs."""
        thread = self._select_thread()
        self._displayed_thread = thread
        is_paused = bool(self._result_cache.paused)
        if thread:
            self._show_progress(thread.latest_progress)
        else:
            self.message_label.setText("Canceled." if is_paused else self._message)
        self.progress_bar.setVisible(thread is not None)
        self.cancel_button.setText("Cancel" if thread else "Resume")
        self.cancel_button.setVisible(thread is not None or is_paused)

    def _select_thread(self) -> JobThread | None:
        """Return the newest user-started job, or else the oldest slow background job."""
        if self._runner.threads:
            return list(self._runner.threads.values())[-1]
        for thread in self._jobs.active_threads:
            if time.monotonic() - thread.start_time > _PROGRESS_DELAY_SECONDS:
                return thread
        return None

    def _show_progress(self, progress: Progress) -> None:
        self.message_label.setText(progress.text)
        # A maximum of 0 makes the bar indeterminate.
        self.progress_bar.setMaximum(0 if progress.fraction is None else _PROGRESS_STEP_COUNT)
        self.progress_bar.setValue(round(_PROGRESS_STEP_COUNT * (progress.fraction or 0)))

    def _cancel_or_resume(self) -> None:
        if self._displayed_thread is None:
            self._result_cache.resume()
        elif self._displayed_thread in self._runner.threads.values():
            self._jobs.cancel_job(self._displayed_thread)
        else:
            self._result_cache.pause()
        self.update_progress()


class ErrorBanner(QFrame):
    """A non-modal error message that stays visible until it is dismissed."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.label = create_plain_label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss_button = QPushButton("Dismiss")
        dismiss_button.clicked.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.addWidget(self.label, 1)
        layout.addWidget(dismiss_button)
        self.hide()

    def show_error(self, text: str) -> None:
        """Show the banner with the message `text`."""
        self.label.setText(text)
        self.show()
