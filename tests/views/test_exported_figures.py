"""Tests of the views as exported PDF, PNG and SVG files."""

from xml.etree import ElementTree

import networkx as nx
import pytest
from matplotlib.image import imread
from pypdf import PdfReader
from support.figures import get_short_job_settings

import explorer
from explorer.views import get_views

# The other views have a legend of the karate club's classes.
DEFAULT_LEGEND_TEXT = "Officer"
LEGEND_TEXT_BY_VIEW = {
    "wl": "WL color",
    "fields": "hop 1",
    "diagnosis": "ablation",
    "sweep": "majority class",
    "spectrum": "label energy",
    "generator": "Best filter",
    "recommend": "range over seeds",
    "sampling": "not normalized",
    "schedule": "doubling the batch size",
}


@pytest.mark.parametrize("view_name", get_views())
def test_pdf_contains_caption_and_legend_as_text(karate, tmp_path, view_name):
    settings = get_short_job_settings(view_name, karate, {"depths": [1, 2], "seeds": 2})
    result = explorer.export(karate, tmp_path / "figure.PDF", view_name, node=5, **settings)
    text = " ".join(PdfReader(result.path).pages[0].extract_text().split())
    assert result.summary[:40] in text
    assert LEGEND_TEXT_BY_VIEW.get(view_name, DEFAULT_LEGEND_TEXT) in text
    assert [path.name for path in tmp_path.iterdir()] == ["figure.PDF"]


def test_png_has_print_resolution_and_is_not_blank(tmp_path):
    pixels = imread(explorer.export(nx.empty_graph(1), tmp_path / "figure.png").path)
    assert pixels.shape[1] == 2160
    assert pixels.std() > 0.03


def test_svg_preserves_class_names_with_markup_characters(tmp_path):
    network = nx.path_graph(8)
    class_names = ["$x^2$ <b>&", r"_50% \bad{", "猫"]
    nx.set_node_attributes(network, {node: class_names[node % 3] for node in network}, "label")
    path = explorer.export(network, tmp_path / "figure.svg", "overview").path
    assert set(class_names) <= {element.text for element in ElementTree.parse(path).iter()}


def test_canceled_export_preserves_the_existing_file(karate, write):
    def cancel_when_writing(progress):
        if progress.text.startswith("Writing"):
            raise KeyboardInterrupt

    path = write("figure.svg", "previous content")
    with pytest.raises(KeyboardInterrupt):
        explorer.export(karate, path, "overview", progress=cancel_when_writing)
    assert path.read_text() == "previous content"
    assert list(path.parent.iterdir()) == [path]
