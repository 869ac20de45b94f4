"""Structural analysis of a graph: WL colors, receptive fields, centralities and the layout."""
