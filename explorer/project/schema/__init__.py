"""The schema of `.hopscope` and `.weights` files: conversion to JSON plus arrays, and back.

Every stored type has a `Codec` that spells out its stored keys, so renaming a field in memory
changes no file. Decoding constructs only the types in `CODECS`.

To change the schema:

- A new key must be optional: its decoder passes a default to `pop`.
- A new setting needs an entry in `SETTING_NAMES`.
- Any other change needs a new format version, a function in `explorer.project.migrations`, and
  files of that version in `tests/saved`.
"""
