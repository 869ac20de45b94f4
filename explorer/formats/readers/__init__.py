"""One module for each supported file format."""
