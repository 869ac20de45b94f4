"""Tests that read exported figures back."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from pypdf import PdfReader
from support.special_names import SPECIAL_NAMES, create_graph_with_special_names

import explorer
from explorer.exporters.fonts import find_font_families

POINTS_PER_INCH = 72
RARE_CHARACTER = "\U00016e40"  # Medefaidrin, which few fonts contain
COLORBAR_TITLE = "first axis"


def read_first_page(path):
    return PdfReader(path).pages[0]


def extract_text(page):
    """Return the text of a PDF page with its whitespace normalized."""
    return " ".join(page.extract_text().split())


def create_labeled_path(node_count, class_names):
    network = nx.path_graph(node_count)
    labels = {node: class_names[node % len(class_names)] for node in network}
    nx.set_node_attributes(network, labels, "label")
    return network


@pytest.mark.parametrize(("paper", "inches"), [("column", 3.4), ("page", 7.2), ("slide", 8)])
def test_pdf_has_paper_width_embedded_fonts_and_literal_names(tmp_path, paper, inches):
    graph = create_graph_with_special_names()
    page = read_first_page(explorer.export(graph, tmp_path / "f.pdf", "overview", paper=paper).path)
    assert page.mediabox.width == pytest.approx(POINTS_PER_INCH * inches)
    for name in SPECIAL_NAMES[:3]:
        assert name in extract_text(page)
    for font in page["/Resources"]["/Font"].values():
        (descendant_font,) = font.get_object()["/DescendantFonts"]
        assert "/FontFile2" in descendant_font.get_object()["/FontDescriptor"]


def test_pdf_preserves_non_latin_names(tmp_path):
    names = ["猫と犬", "한국", "Ελλάδα", "Россия"]
    missing_characters = find_font_families(frozenset("".join(names))).missing_characters
    names = [name for name in names if set(name).isdisjoint(missing_characters)]
    network = create_labeled_path(8, names)
    page = read_first_page(explorer.export(network, tmp_path / "f.pdf", "overview").path)
    for name in names:
        assert name in extract_text(page)
    assert "LastResort" not in str(page["/Resources"])


def test_summary_reports_character_without_glyph(tmp_path):
    network = create_labeled_path(4, [RARE_CHARACTER, RARE_CHARACTER * 2])
    summary = explorer.export(network, tmp_path / "f.png", "overview").summary
    is_missing = bool(find_font_families(frozenset(RARE_CHARACTER)).missing_characters)
    assert summary.endswith(f" No installed font has {RARE_CHARACTER}.") == is_missing


def test_single_panel_keeps_only_its_own_legends(karate, tmp_path):
    def export_panel_text(panel, sentence=False):
        result = explorer.export(karate, tmp_path / "f.pdf", panel=panel, sentence=sentence)
        return extract_text(read_first_page(result.path)), result.summary

    graph_text, caption = export_panel_text(1)
    curve_text, _ = export_panel_text(5)
    captioned_text, _ = export_panel_text(1, sentence=True)
    caption_start = " ".join(caption.split()[:3])
    assert caption_start in captioned_text
    assert caption_start not in graph_text
    assert COLORBAR_TITLE in graph_text
    assert "Officer" not in graph_text
    assert "GCNII" in curve_text
    assert "Dirichlet energy" in curve_text
    assert COLORBAR_TITLE not in curve_text


def test_filmstrip_has_row_per_model_and_column_per_sorted_depth(karate):
    page = explorer.smooth(karate).plot(filmstrip="embeddings", at=[8, 0, 2])
    title_words = [axes.get_title("left").split() for axes in page.axes]
    assert [(words[0].strip(","), words[-1]) for words in title_words] == [
        (model, depth) for model in ("GCN", "GCNII") for depth in ("0", "2", "8")
    ]
    assert page.axes[0].get_position().y0 > page.axes[3].get_position().y1
    assert np.allclose([axes.get_xlim() for axes in page.axes], page.axes[0].get_xlim(), rtol=0.01)


def test_pdf_of_large_graph_rasterizes_marks_but_not_text(tmp_path):
    node_count = 200_000
    graph = explorer.generate(node_count=node_count, mean_degree=3)
    positions = np.random.default_rng(0).normal(0, 0.3, (node_count, 2)).astype(np.float32)
    graph = replace(graph, layout_positions=positions)
    path = explorer.export(graph, tmp_path / "f.pdf", "overview").path
    page = read_first_page(path)
    assert path.stat().st_size < 5e6
    assert "200,000 nodes" in extract_text(page)
    assert len(page.images) == 2
