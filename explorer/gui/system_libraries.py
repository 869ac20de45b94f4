"""Detection and installation of the shared libraries that Qt requires on Linux."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from typing import NamedTuple


class _Packages(NamedTuple):
    """The packages that provide a library. dnf and zypper resolve library names themselves."""

    debian: str
    arch: str


_BASE_LIBRARIES = {
    "libEGL.so.1": _Packages(debian="libegl1", arch="libglvnd"),
    "libGL.so.1": _Packages(debian="libgl1", arch="libglvnd"),
    "libfontconfig.so.1": _Packages(debian="libfontconfig1", arch="fontconfig"),
    "libdbus-1.so.3": _Packages(debian="libdbus-1-3", arch="dbus"),
    "libglib-2.0.so.0": _Packages(debian="libglib2.0-0", arch="glib2"),
    "libxkbcommon.so.0": _Packages(debian="libxkbcommon0", arch="libxkbcommon"),
}
_X11_LIBRARIES = {
    "libxkbcommon-x11.so.0": _Packages(debian="libxkbcommon-x11-0", arch="libxkbcommon-x11"),
    "libX11-xcb.so.1": _Packages(debian="libx11-xcb1", arch="libx11"),
    "libxcb-cursor.so.0": _Packages(debian="libxcb-cursor0", arch="xcb-util-cursor"),
    "libxcb-icccm.so.4": _Packages(debian="libxcb-icccm4", arch="xcb-util-wm"),
    "libxcb-image.so.0": _Packages(debian="libxcb-image0", arch="xcb-util-image"),
    "libxcb-keysyms.so.1": _Packages(debian="libxcb-keysyms1", arch="xcb-util-keysyms"),
    "libxcb-render-util.so.0": _Packages(debian="libxcb-render-util0", arch="xcb-util-renderutil"),
    "libxcb-randr.so.0": _Packages(debian="libxcb-randr0", arch="libxcb"),
    "libxcb-shape.so.0": _Packages(debian="libxcb-shape0", arch="libxcb"),
    "libxcb-sync.so.1": _Packages(debian="libxcb-sync1", arch="libxcb"),
    "libxcb-xfixes.so.0": _Packages(debian="libxcb-xfixes0", arch="libxcb"),
    "libxcb-xkb.so.1": _Packages(debian="libxcb-xkb1", arch="libxcb"),
}
_ALL_LIBRARIES = _BASE_LIBRARIES | _X11_LIBRARIES
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def _can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def find_missing_libraries() -> list[str]:
    """Return the libraries that Qt's platform plugin requires and that fail to load."""
    if sys.platform != "linux":
        return []
    default_plugin = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    plugin = os.environ.get("QT_QPA_PLATFORM") or default_plugin
    required_libraries = _ALL_LIBRARIES if plugin.startswith("xcb") else _BASE_LIBRARIES
    return [library for library in required_libraries if not _can_load_library(library)]


def build_install_command(libraries: list[str]) -> list[str]:
    """Return the command that installs `libraries`, or [] without a supported package manager."""
    debian_packages = [_ALL_LIBRARIES[library].debian for library in libraries]
    arch_packages = dict.fromkeys(_ALL_LIBRARIES[library].arch for library in libraries)
    rpm_capabilities = [f"{library}()(64bit)" for library in libraries]
    commands = (
        ["apt-get", "install", "-y", *debian_packages],
        ["dnf", "install", "-y", *rpm_capabilities],
        ["zypper", "install", "-y", *rpm_capabilities],
        ["pacman", "-S", "--noconfirm", *arch_packages],
    )
    return next((command for command in commands if shutil.which(command[0])), [])


def get_startup_error() -> str:
    """Return the reason why Qt cannot open a window, or "" if it can."""
    if libraries := find_missing_libraries():
        if command := build_install_command(libraries):
            return f"Qt lacks system libraries. Install them with: sudo {shlex.join(command)}"
        return f"Qt lacks these system libraries: {' '.join(libraries)}"
    if sys.platform == "linux" and not any(os.environ.get(name) for name in _DISPLAY_VARIABLES):
        return (
            "there is no display: DISPLAY and WAYLAND_DISPLAY are unset; "
            "the subcommands run without one (see --help)"
        )
    return ""


def install_missing_libraries() -> None:
    """Install the missing libraries, if that is possible without a password prompt.

    A failure is not reported here: `get_startup_error` names the libraries that remain missing.
    """
    libraries = find_missing_libraries()
    if not libraries:
        return
    install_command = build_install_command(libraries)
    is_root = os.geteuid() == 0
    if not install_command or not (is_root or shutil.which("sudo")):
        return
    print("Installing Qt's system libraries:", shlex.join(install_command), file=sys.stderr)
    commands = [install_command]
    if install_command[0] == "apt-get":
        commands.insert(0, ["apt-get", "update"])
    sudo_prefix = [] if is_root else ["sudo", "--non-interactive"]
    for command in commands:
        subprocess.run([*sudo_prefix, *command], check=False, capture_output=True)
