"""The entry point of the PyInstaller bundle."""

import multiprocessing
import runpy
import sys

from explorer.cli import main

if __name__ == "__main__":
    # loky starts a sweep's worker processes and its resource tracker by running `sys.executable`
    # with interpreter arguments. In the bundle, that executable is this program.
    if sys.argv[1:3] == ["-m", "loky.backend.popen_loky_posix"]:
        del sys.argv[1:3]
        runpy.run_module("loky.backend.popen_loky_posix", run_name="__main__")
    elif sys.argv[1:2] == ["--multiprocessing-fork"]:
        from loky.backend.popen_loky_win32 import main as run_windows_worker

        pipe_handle = int(sys.argv[2])
        run_windows_worker(pipe_handle)
    elif "-c" in sys.argv[:-1] and sys.argv[-1].startswith("from loky.backend.resource_tracker"):
        exec(sys.argv[-1])
    else:
        multiprocessing.freeze_support()
        sys.exit(main())
