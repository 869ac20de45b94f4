"""The interactive renderer of figures."""
