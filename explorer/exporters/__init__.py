"""Writers of figures, animations, tables and graphs. None of them needs a display."""

from collections.abc import Iterable
from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.paths import PROJECT_SUFFIX, WEIGHTS_SUFFIX, check_writable

IMAGE_SUFFIXES = (".pdf", ".svg", ".png")
ANIMATION_SUFFIXES = (".gif", ".mp4")
CSV_SUFFIX = ".csv"
LATEX_SUFFIX = ".tex"
GRAPHML_SUFFIX = ".graphml"
OUTPUT_SUFFIXES = (
    *IMAGE_SUFFIXES,
    *ANIMATION_SUFFIXES,
    CSV_SUFFIX,
    LATEX_SUFFIX,
    GRAPHML_SUFFIX,
    WEIGHTS_SUFFIX,
    PROJECT_SUFFIX,
)


def check_output_path(
    path: Path, suffixes: tuple[str, ...] = OUTPUT_SUFFIXES, input_paths: Iterable[Path] = ()
) -> None:
    """Raise InputError if `path` has none of `suffixes`, is in `input_paths` or is unwritable."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path.name}: the name must end in {', '.join(suffixes)}")
    check_writable(path, input_paths)
