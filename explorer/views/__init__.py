"""The view registry. Each module of this package declares one view as `VIEW`."""

from functools import cache

from explorer.core.discovery import collect_declarations
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.settings import Settings
from explorer.views.common.page_layout import ExportSettings
from explorer.views.common.view import View

DEFAULT_VIEW_NAME = "smoothing"


@cache
def get_views() -> dict[str, View]:
    """Return all views by name, in tab order."""
    views = sorted(collect_declarations(__name__, "VIEW"), key=lambda view: view.order)
    return {view.name: view for view in views}


def get_view(name: str) -> View:
    """Return the view called `name`.

    Raises:
        InputError: If there is no such view.
    """
    views = get_views()
    if name not in views:
        raise InputError(f"view must be one of {', '.join(views)}, not {name!r}")
    return views[name]


def get_tab_pages(tab: str) -> dict[str, View]:
    """Return the view `tab` and its child views by name, or all top-level views if `tab` is ""."""
    return {name: view for name, view in get_views().items() if tab in (name, view.parent)}


def find_view_for_graph(graph: Graph) -> str | None:
    """Return the name of the view that declares itself the default for `graph`, if any."""
    return next((name for name, view in get_views().items() if view.is_default_for(graph)), None)


def find_view_for_suffix(suffix: str) -> str | None:
    """Return the name of the view that declares itself the default for an output `suffix`."""
    names = (name for name, view in get_views().items() if suffix in view.default_for_suffixes)
    return next(names, None)


def get_default_settings() -> Settings:
    """Return the defaults of all views and of the export. Views may share a settings group."""
    groups = {type(group): group for view in get_views().values() for group in view.settings}
    return Settings((*groups.values(), ExportSettings()))
