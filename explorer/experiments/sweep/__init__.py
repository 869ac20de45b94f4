"""Sweeps over a grid of run configurations."""
