"""The project: its state, its undo history and its file format."""

from explorer.project.state import Project

__all__ = ["Project"]
