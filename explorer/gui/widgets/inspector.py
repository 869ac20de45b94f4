"""The inspector pane, which lists the properties of the selection or of the graph."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTextBrowser

from explorer.core.graph import Graph
from explorer.core.styles import MUTED
from explorer.gui import theme
from explorer.views.common.inspector import InspectorSection, get_node_properties
from explorer.views.common.palette import truncate_text

_INSPECTOR_WIDTH = 232
_MAX_NAME_LENGTH = 20
_MAX_VALUE_LENGTH = 200
_MAX_TOOLTIP_TITLE_LENGTH = 60
_MAX_TOOLTIP_ROWS = 6


def _format_row(name: str, value: str) -> str:
    """Return an HTML table row. If `name` is empty, `value` spans both columns."""
    if not name:
        return f"<tr><td colspan=2 style='padding-bottom:4px'>{escape(value)}</td></tr>"
    name_color = theme.get_color(MUTED).name()
    name_html = escape(truncate_text(name, _MAX_NAME_LENGTH))
    value_html = escape(truncate_text(value, _MAX_VALUE_LENGTH))
    return (
        f"<tr><td style='color:{name_color}'>{name_html}&nbsp;</td>"
        f"<td align=right>{value_html}</td></tr>"
    )


def _format_table(rows: Sequence[tuple[str, str]]) -> str:
    rows_html = "".join(_format_row(name, value) for name, value in rows)
    return f"<table width='100%' cellpadding=1>{rows_html}</table>"


def _format_section(section: InspectorSection) -> str:
    heading = f"<p style='margin:12px 0 3px 3px'><b>{escape(section.title)}</b></p>"
    return heading + _format_table(section.rows)


def format_node_tooltip(graph: Graph, node: int) -> str:
    """Return a rich-text tooltip with the name and the first properties of the index `node`."""
    title = escape(truncate_text(graph.get_display_name(node), _MAX_TOOLTIP_TITLE_LENGTH))
    table = _format_table(get_node_properties(graph, node)[:_MAX_TOOLTIP_ROWS])
    return f"<qt><b>{title}</b>{table}</qt>"


class Inspector(QTextBrowser):
    """A read-only pane that displays titled tables of names and values."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("inspector")
        self.setFixedWidth(_INSPECTOR_WIDTH)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.sections: tuple[InspectorSection, ...] = ()

    def show_sections(self, sections: tuple[InspectorSection, ...]) -> None:
        """Display `sections`, rebuilding the document only if they have changed."""
        if sections != self.sections:
            self.sections = sections
            self.setHtml("".join(_format_section(section) for section in sections))
