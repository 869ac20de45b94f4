"""Graph file formats: detection, loading, graph building and feature encoding.

A reader is a module that declares `FORMAT`. `detection` selects the reader for a file, the reader
returns a `RawGraph`, and `graph_builder` converts that to a `Graph`.
"""
