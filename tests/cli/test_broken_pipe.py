"""Tests of a command whose standard output is closed early."""

import os
import subprocess
import sys

SIGPIPE_EXIT_STATUS = 141


def test_command_exits_without_traceback_on_broken_pipe():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "explorer", "info", "karate"]
    process = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (process.returncode, process.stderr) == (SIGPIPE_EXIT_STATUS, b"")
