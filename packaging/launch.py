"""Run Hopscope from a checkout. Python is the only prerequisite.

    python packaging/launch.py [ARGUMENTS]     open the window, or run a hopscope command
    python packaging/launch.py test [...]      run the tests; further arguments go to pytest
    python packaging/launch.py benchmark       run the benchmarks
    python packaging/launch.py bundle          build a standalone application in dist/

The first run creates .venv and installs the pinned dependencies into it.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT_DIRECTORY = Path(__file__).resolve().parents[1]
VENV_DIRECTORY = ROOT_DIRECTORY / ".venv"
VENV_PYTHON = VENV_DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS_PATH = ROOT_DIRECTORY / "packaging" / "constraints.txt"
DEVELOPMENT_COMMANDS = ("test", "benchmark", "bundle")
BENCHMARKS = (
    "training",
    "accuracy",
    "filters",
    "diagnosis",
    "recommend",
    "classifiers",
    "structure",
    "reading",
    "window",
    "startup",
    "features",
    "large",
)
INSTALL_LIBRARIES_SCRIPT = (
    "from explorer.gui.system_libraries import install_missing_libraries; "
    "install_missing_libraries()"
)
INTERRUPTED_EXIT_STATUS = 130  # 128 + SIGINT


def compute_requirements_digest() -> str:
    """Return a hash of the requirements and of the checkout's path."""
    pyproject = (ROOT_DIRECTORY / "pyproject.toml").read_bytes()
    content = pyproject + CONSTRAINTS_PATH.read_bytes() + bytes(ROOT_DIRECTORY)
    return hashlib.sha256(content).hexdigest()[:16]


def ensure_virtual_environment() -> None:
    """Create the virtual environment if it lacks pip or is for another Python version."""
    config_path = VENV_DIRECTORY / "pyvenv.cfg"
    version_prefix = f"version = {sys.version_info.major}.{sys.version_info.minor}."
    has_other_version = config_path.exists() and version_prefix not in config_path.read_text(
        "utf-8"
    )
    if has_other_version or not VENV_PYTHON.with_stem("pip").exists():
        venv.create(
            VENV_DIRECTORY, clear=has_other_version, with_pip=True, symlinks=os.name != "nt"
        )


def install_dependencies(for_development: bool) -> None:
    """Install the package, unless a stamp file shows that the installation is up to date.

    Args:
        for_development: Whether the `dev` extra is required.
    """
    digest = compute_requirements_digest()
    development_stamp = VENV_DIRECTORY / f"installed-{digest}-development"
    required_stamp = (
        development_stamp if for_development else VENV_DIRECTORY / f"installed-{digest}-use"
    )
    if VENV_PYTHON.exists() and (development_stamp.exists() or required_stamp.exists()):
        return
    print(
        f"Installing into {VENV_DIRECTORY}. This happens once, and takes a few minutes.",
        file=sys.stderr,
    )
    for stale_stamp in VENV_DIRECTORY.glob("installed-*"):
        stale_stamp.unlink()
    ensure_virtual_environment()
    command = [str(VENV_PYTHON), "-m", "pip", "install", "--disable-pip-version-check", "--quiet"]
    command += ["--constraint", str(CONSTRAINTS_PATH.relative_to(ROOT_DIRECTORY))]
    command += ["--editable", ".[dev]" if for_development else "."]
    if for_development:
        # Compiling bytecode takes a minute, and only speeds up the first start.
        command.append("--no-compile")
    exit_status = subprocess.call(command, cwd=ROOT_DIRECTORY, stdout=sys.stderr)
    if exit_status != 0:
        sys.exit(f"pip install failed with exit status {exit_status}; see its output above.")
    required_stamp.touch()


def run_python(*arguments: str, cwd: Path | None = None) -> int:
    """Run the virtual environment's Python with `arguments`, and return its exit status."""
    return subprocess.call([str(VENV_PYTHON), *arguments], cwd=cwd)


def main(arguments: list[str]) -> int:
    """Install the dependencies, run the command in `arguments`, and return its exit status."""
    command = arguments[0] if arguments else ""
    install_dependencies(for_development=command in DEVELOPMENT_COMMANDS)
    run_python("-c", INSTALL_LIBRARIES_SCRIPT)
    if command == "test":
        return run_python("-m", "pytest", "--numprocesses=auto", *arguments[1:], cwd=ROOT_DIRECTORY)
    if command == "bundle":
        return run_python(
            "-m", "PyInstaller", "--noconfirm", "packaging/bundle.spec", cwd=ROOT_DIRECTORY
        )
    if command == "benchmark":
        scripts = [f"benchmarks/{name}.py" for name in arguments[1:] or BENCHMARKS]
        return max(run_python(script, cwd=ROOT_DIRECTORY) for script in scripts)
    return run_python("-P", "-m", "explorer", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 14):
        sys.exit("Hopscope needs Python 3.15 or 3.14.")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT_STATUS)
