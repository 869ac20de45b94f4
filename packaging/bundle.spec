# The PyInstaller spec for Linux, macOS and Windows. `python packaging/launch.py bundle` runs it.
import shutil
import sys
from importlib import metadata
from pathlib import Path

import torch
from PyInstaller.utils.hooks import collect_submodules, copy_metadata
from PySide6.QtGui import QImage

if torch.version.cuda:
    print("This torch has CUDA, which adds gigabytes. Its CPU build in .venv makes a CPU bundle.")

spec_directory = Path(SPECPATH)
resources = spec_directory.parent / "resources"
icon = Path(workpath) / "icon.png"
QImage(str(resources / "icon.svg")).save(str(icon))

analysis = Analysis(
    [str(spec_directory / "bundled.py")],
    pathex=[str(spec_directory.parent)],
    datas=[
        (str(resources / "*.*"), "explorer/resources"),
        *(entry for name in ("hopscope", "numpy", "scipy", "numba", "torch") for entry in copy_metadata(name)),
    ],
    hiddenimports=[
        *collect_submodules("explorer", lambda name: "resources" not in name),
        *collect_submodules("loky"),
        *(f"matplotlib.backends.backend_{name}" for name in ("agg", "pdf", "svg")),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
    # The oracles are GPL or large, and the rest are extras or tools.
    excludes=[
        *("igraph", "torch_geometric", "distributed", "dask", "rdkit", "triton", "readline"),
        *("pytest", "mypy", "IPython", "tkinter", "imageio_ffmpeg.binaries.ffmpeg"),
    ],
    # numba caches a kernel by its source file.
    module_collection_mode={"explorer": "py"},
)


def filter_entries(entries):
    """Return `entries` without the GPL libraries and torch's headers and test programs."""
    excluded_paths = ("binaries/ffmpeg", "torch/include/", "torch/test/", "torch/bin/test", "libreadline")
    return [e for e in entries if not any(part in Path(e[0]).as_posix() for part in excluded_paths)]


def prefer_python_libraries(entries):
    """Replace each system library in `entries` with the copy that ships with Python, if any."""
    library_directory = Path(sys.base_prefix) / "lib"
    return [
        (name, str(library_directory / name) if (library_directory / name).is_file() else source, kind)
        for name, source, kind in entries
    ]


def build_executable(name, console):
    icon_path = None if sys.platform == "linux" else str(icon)
    parts = PYZ(analysis.pure), analysis.scripts
    return EXE(*parts, exclude_binaries=True, name=name, console=console, icon=icon_path)


# Windows and macOS have one program for the window, and one for the commands.
programs = [build_executable("hopscope", console=True)]
if sys.platform != "linux":
    programs.insert(0, build_executable("Hopscope window", console=False))
binaries = prefer_python_libraries(filter_entries(analysis.binaries))
collected = COLLECT(*programs, binaries, filter_entries(analysis.datas), name="hopscope")

if sys.platform == "darwin":
    info_plist = {"NSHighResolutionCapable": True, "LSBackgroundOnly": False}
    version = metadata.version("hopscope")
    BUNDLE(collected, name="Hopscope.app", icon=str(icon), version=version, info_plist=info_plist)
elif sys.platform == "linux":
    for source in spec_directory / "hopscope.desktop", spec_directory / "add-to-menu", resources / "icon.svg":
        shutil.copy(source, Path(DISTPATH) / "hopscope")
