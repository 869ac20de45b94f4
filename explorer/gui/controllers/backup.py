"""Backup files of unsaved projects, for recovery after a crash."""

import time
import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile

from explorer.core.jobs import Progress, map_progress
from explorer.core.paths import PROJECT_SUFFIX, get_state_directory
from explorer.exporters.outputs import write_output
from explorer.gui.job_runner import JobRunner
from explorer.gui.jobs import JobManager, JobResult, JobThread
from explorer.gui.result_cache import ResultCache
from explorer.project import Project

# The next backup starts no earlier than this multiple of the last one's duration.
_THROTTLE_FACTOR = 20


def _create_lock_file(backup_path: Path) -> QLockFile:
    lock_file = QLockFile(str(backup_path.with_suffix(".lock")))
    lock_file.setStaleLockTime(0)  # The lock is stale only after its process has exited.
    return lock_file


class BackupWriter:
    """Writes the backup file of one window, and locks it while the window is open.

    Attributes:
        path: The backup file, which is unique to this window.
        project: The project that was last backed up or saved.
    """

    def __init__(
        self, jobs: JobManager, runner: JobRunner, result_cache: ResultCache, project: Project
    ) -> None:
        self._jobs = jobs
        self._runner = runner
        self._result_cache = result_cache
        self.path = get_state_directory() / "unsaved" / (uuid.uuid4().hex + PROJECT_SUFFIX)
        self.project = project
        self._lock_file = _create_lock_file(self.path)
        self._thread: JobThread | None = None
        self._next_start_time = 0.0

    def write_project(self, project: Project) -> None:
        """Back up `project` in the background, unless a backup is running or is throttled."""
        start_time = time.monotonic()
        if self._thread or start_time < self._next_start_time:
            return

        def handle_end(result: JobResult) -> None:
            self._thread = None
            self.project = project
            duration = time.monotonic() - start_time
            self._next_start_time = start_time + _THROTTLE_FACTOR * duration
            if result.error:
                self._runner.reported.emit(f"Backup failed: {result.error}")

        self._acquire_lock()
        job = write_output(project, self.path, "", dict(self._result_cache.completed))
        job = map_progress(job, lambda progress: Progress("Writing a backup", progress.fraction))
        self._thread = self._jobs.start_job(job, handle_end)

    def adopt_file(self, path: Path) -> None:
        """Make the recovered backup at `path` the backup of this window."""
        self._acquire_lock()
        path.replace(self.path)

    def delete_file(self, saved_project: Project) -> None:
        """Cancel a running backup and delete the file, which `saved_project` makes obsolete."""
        self._jobs.cancel_job(self._thread)
        self.project = saved_project
        with suppress(OSError):
            self.path.unlink()

    def find_orphaned_file(self) -> Path | None:
        """Return the newest backup that no running window has locked, or None."""
        backup_paths = self.path.parent.glob(f"*{PROJECT_SUFFIX}")
        for path in sorted(backup_paths, key=lambda path: path.stat().st_mtime, reverse=True):
            lock_file = _create_lock_file(path)
            if lock_file.tryLock(0):
                lock_file.unlock()
                return path
        return None

    def release_lock(self) -> None:
        """Unlock the backup file."""
        self._lock_file.unlock()

    def _acquire_lock(self) -> None:
        with suppress(OSError):  # The backup job then fails and reports the error.
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock_file.isLocked():
            self._lock_file.tryLock(0)
