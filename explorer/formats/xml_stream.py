"""Streaming XML parser for the GraphML and GEXF readers, with constant memory use."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from explorer.core.errors import InputError
from explorer.core.jobs import Job, Progress
from explorer.formats.text import parse_number

_CHUNK_BYTES = 2**18
_NUMERIC_TYPES = frozenset(
    ("int", "long", "float", "double", "integer", "short", "byte", "bigdecimal")
)
_MISSING_NUMBERS = ("NA", "null", "None")


class AttributeDeclaration(NamedTuple):
    """Column name and type name that a file declares for a node or edge attribute."""

    name: str
    value_type: str = "string"


@dataclass(slots=True)
class OpenElement:
    """Element whose end tag has not been parsed yet, with the index of its node or edge."""

    tag: str
    row: int


def build_signature(root_tag: str) -> bytes:
    """Return a regular expression that matches an XML prolog followed by `root_tag`."""
    return rb"(?:\s*(?:<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^>]*>))*+\s*<(\w+:)?" + root_tag.encode()


def parse_value(text: str, value_type: str) -> float | bool | str | None:
    """Convert `text` to the declared `value_type`. Return None for a missing value.

    >>> parse_value(" 7 ", "int"), parse_value("NA", "double"), parse_value("1", "boolean")
    (7.0, None, True)
    """
    text = text.strip()
    if not text:
        return None
    if value_type in _NUMERIC_TYPES:
        return None if text in _MISSING_NUMBERS else parse_number(text)
    if value_type == "boolean":
        return text.lower() in ("true", "1")
    return text


def parse_xml(
    path: Path,
    root_tag: str,
    *,
    on_start: Callable[[str, dict[str, str]], None],
    on_end: Callable[[str], None],
    on_text: Callable[[str], None],
) -> Job[None]:
    """Parse an XML file in chunks, and pass each event to a callback.

    Namespaces are not resolved, because many writers declare incorrect ones. The prefix of the
    root element is removed from each tag, and other prefixes are kept.

    Args:
        path: File to parse.
        root_tag: Expected tag of the root element, in lower case.
        on_start: Called with the tag and attributes of each element below the root.
        on_end: Called with the tag at the end of each element.
        on_text: Called with each chunk of character data.

    Raises:
        InputError: If the XML is malformed, declares an entity or has another root element, or a
            callback raises `LookupError` or `ValueError`. The message has the line number.
    """
    parser = expat.ParserCreate()

    def reject_entity(name: str, *_: object) -> None:
        raise InputError(f"XML entity {name!r} is declared; entity declarations are not supported")

    def handle_root(tag: str, _attributes: dict[str, str]) -> None:
        prefix, _, local_name = tag.rpartition(":")
        if local_name.lower() != root_tag:
            raise InputError(f"expected the root element <{root_tag}>, got <{tag}>")
        if not prefix:
            parser.StartElementHandler = on_start
            return
        tag_prefix = f"{prefix}:"
        parser.StartElementHandler = lambda tag, attributes: on_start(
            tag.removeprefix(tag_prefix), attributes
        )
        parser.EndElementHandler = lambda tag: on_end(tag.removeprefix(tag_prefix))

    parser.buffer_text = True
    parser.StartElementHandler = handle_root
    parser.EndElementHandler = on_end
    parser.CharacterDataHandler = on_text
    parser.EntityDeclHandler = reject_entity
    byte_count = max(path.stat().st_size, 1)
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                yield Progress(f"Reading {path.name}", file.tell() / byte_count)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise InputError(f"line {error.lineno}: malformed XML ({reason})") from error
    except KeyError as error:
        raise InputError(
            f"line {parser.CurrentLineNumber}: required attribute {error} is missing"
        ) from error
    except (ValueError, LookupError) as error:
        raise InputError(f"line {parser.CurrentLineNumber}: {error}") from error
