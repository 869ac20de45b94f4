"""Tests of the color bars that are fitted to data."""

import numpy as np

from explorer.views.common.palette import fit_colorbar


def test_clipped_colorbar_labels_include_the_extremes():
    values = np.append(np.tile(np.arange(1.0, 113), 10), 130)
    assert fit_colorbar("degree", values).format_limits() == ("≤ 2 (min 1)", "≥ 111 (max 130)")


def test_unclipped_colorbar_labels_are_the_limits():
    assert fit_colorbar("degree", np.arange(1.0, 20)).format_limits() == ("1", "19")
