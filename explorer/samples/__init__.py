"""Graphs that need no input file: built-in samples, a generator and downloadable data sets."""
