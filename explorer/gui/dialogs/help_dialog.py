"""The help dialog of a tab."""

from importlib import resources

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

from explorer.gui import theme
from explorer.views import get_view

_DIALOG_WIDTH = 560
_DIALOG_HEIGHT = 460


def get_help_text(view_name: str) -> str:
    """Return the Markdown help for the tab that contains the view `view_name`.

    This is the section of help.md whose heading is the tab's title, or else the view's description.
    """
    view = get_view(view_name)
    tab_title = get_view(view.parent or view_name).title
    markdown = (resources.files("explorer.resources") / "help.md").read_text("utf-8")
    sections_by_heading = {
        section.partition("\n")[0]: section for section in f"\n{markdown}".split("\n# ")
    }
    return "# " + sections_by_heading.get(tab_title, f"{tab_title}\n\n{view.description}")


def show_help(parent: QWidget, view_name: str) -> None:
    """Open a modeless dialog with the help for the view `view_name`."""
    dialog = QDialog(parent)
    dialog.setWindowTitle("Help")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    browser = QTextBrowser(openLinks=False)
    browser.setObjectName("help")
    browser.setAccessibleName("Help")
    browser.setMarkdown(get_help_text(view_name))
    QVBoxLayout(dialog).addWidget(browser)
    dialog.resize(theme.scale_pixels(_DIALOG_WIDTH), theme.scale_pixels(_DIALOG_HEIGHT))
    dialog.show()
