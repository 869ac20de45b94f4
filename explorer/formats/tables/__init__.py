"""Edge lists, adjacency matrices and node tables.

These modules import polars, so code outside this package imports them on first use.
"""
