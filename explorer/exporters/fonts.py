"""Font fallback: finds installed fonts for the characters that the default font lacks."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from explorer.core.figure import Figure, Legend, Panel, Points, Text

_DEFAULT_FAMILY = "DejaVu Sans"  # bundled with matplotlib
_STYLE_KEYWORDS = ("bold", "italic", "oblique", "mono", "serif")
_MAX_SCANNED_NAMES = 2000


class FontFallback(NamedTuple):
    """The font `families` in fallback order, and the characters that none of them contains."""

    families: tuple[str, ...]
    missing_characters: str


def collect_characters(figure: Figure) -> frozenset[str]:
    """Return the printable non-ASCII characters in the text of `figure`."""
    texts = [figure.caption]
    for legend in figure.legends:
        texts.append(legend.title)
        if isinstance(legend, Legend):
            texts.extend(entry.label for entry in legend.entries)
    for panel in figure.panels:
        texts.extend(_iter_panel_texts(panel))
    return frozenset(
        character
        for character in "".join(texts)
        if not character.isascii() and character.isprintable()
    )


def _iter_panel_texts(panel: Panel) -> Iterator[str]:
    yield from (panel.title, panel.subtitle, panel.message)
    for axis in (panel.x, panel.y):
        yield axis.label
        yield from (label for _, label in axis.tick_labels)
    for mark in panel.marks:
        if isinstance(mark, Text):
            yield mark.text
        elif isinstance(mark, Points):
            yield from _get_visible_names(mark, panel)


def _get_visible_names(mark: Points, panel: Panel) -> list[str]:
    """Return the point names that may be drawn, which requires a zoom that hides some points."""
    if mark.get_name is None:
        return []
    left, right = panel.x.get_limits()
    bottom, top = panel.y.get_limits()
    x, y = mark.xy.T
    visible_rows = np.flatnonzero((left < x) & (x < right) & (bottom < y) & (y < top))
    if len(visible_rows) >= min(len(mark.xy), _MAX_SCANNED_NAMES):
        return []
    return [mark.get_name(row) for row in visible_rows.tolist()]


def _compute_font_sort_key(path: str) -> tuple[bool, bool, str]:
    """Sort TrueType first, which embeds best, then regular sans-serif, like the default font."""
    file_name = Path(path).name.lower()
    is_styled = any(keyword in file_name for keyword in _STYLE_KEYWORDS)
    return not file_name.endswith(".ttf"), is_styled, file_name


def _find_supported_characters(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(character for character in characters if font.get_char_index(ord(character)))


@cache
def find_font_families(characters: frozenset[str]) -> FontFallback:
    """Find installed fonts that cover `characters`, and register them with matplotlib."""
    families = [_DEFAULT_FAMILY]
    default_font = font_manager.get_font(font_manager.findfont(_DEFAULT_FAMILY))
    missing = characters - _find_supported_characters(default_font, characters)
    font_paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(font_paths, key=_compute_font_sort_key):
        # Skip fonts that matplotlib cannot load, such as bitmap emoji fonts.
        with suppress(OSError, RuntimeError, NotImplementedError):
            font = FT2Font(path)
            supported = _find_supported_characters(font, missing)
            if supported:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= supported
    return FontFallback(families=tuple(families), missing_characters="".join(sorted(missing)))
