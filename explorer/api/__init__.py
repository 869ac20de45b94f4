"""The public functions, one for each module. Each takes a graph, or any source of `load`."""
