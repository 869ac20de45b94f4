"""Controllers: each one turns one kind of user request into jobs and changes of the store.

A controller receives its collaborators in its constructor, and never imports the main window.
"""
