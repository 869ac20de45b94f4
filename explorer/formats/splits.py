"""Train, validation and test splits: those stored in a file, and the default stratified one.

A split is an int8 array with one of `UNUSED`, `TRAIN`, `VALIDATION` and `TEST` for each node.
"""

import re

import numpy as np

from explorer.core.columns import Categories, Column
from explorer.core.errors import InputError
from explorer.core.graph import TEST, TRAIN, UNUSED, VALIDATION
from explorer.core.import_options import NO_COLUMN
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import normalize_name, require_column, to_categories

_SUBSETS_BY_NAME = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("none", "unused", "unlabeled"), UNUSED),
}
_BOOLEANS_BY_NAME = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_SPLIT_NAME_PATTERN = re.compile("split|set|mask|fold|partition")
_MASK_NAME_PATTERN = re.compile(
    r"(?:is)?(?P<subset>train|val|valid|validation|test)(?P<mask>mask)?(?P<number>\d*)"
)
_DEFAULT_FRACTIONS = {TRAIN: 0.6, VALIDATION: 0.2, TEST: 0.2}
_HOLDOUT_FRACTIONS = {TRAIN: 0.8, VALIDATION: 0.2}


def pop_stored_splits(raw_graph: RawGraph, requested: str) -> list[np.ndarray]:
    """Return the splits that the file defines, and remove their columns from `raw_graph`.

    Args:
        raw_graph: The graph. Its split columns take precedence over its `splits`.
        requested: The name of the split column, "" to detect split and mask columns, or "none"
            to remove those columns and return no split.

    Raises:
        InputError: If a split column has an unknown value, or two masks of one split overlap.
    """
    if requested and requested.lower() != NO_COLUMN:
        return [_pop_split_column(raw_graph, require_column(raw_graph.node_columns, requested))]
    names = [
        name for name, column in raw_graph.node_columns.items() if _is_split_column(name, column)
    ]
    splits = [_pop_split_column(raw_graph, name) for name in names]
    splits += _pop_mask_columns(raw_graph)
    if requested.lower() == NO_COLUMN:
        return []
    return splits or raw_graph.splits


def select_split(
    stored_splits: list[np.ndarray], index: int, labels: Categories, notes: list[str]
) -> np.ndarray:
    """Return a copy of `stored_splits[index]`, or a stratified 60/20/20 split if there is none.

    If the stored split has no validation set, 20% of its labeled training nodes become one.

    Args:
        stored_splits: The result of `pop_stored_splits`.
        index: The zero-based index of the split.
        labels: The classes by which to stratify.
        notes: The import notes, to which the applied steps are appended.

    Raises:
        InputError: If `index` is out of range.
    """
    split_count = len(stored_splits)
    if index >= max(split_count, 1):
        raise InputError(
            f"split={index} is out of range: the file has {split_count} split(s), indexed from 0"
        )
    is_labeled = labels.codes >= 0
    if not stored_splits:
        split = np.zeros(len(labels.codes), np.int8)
        _assign_stratified_subsets(split, labels, is_labeled, _DEFAULT_FRACTIONS)
        if labels.names:
            notes.append("Made a split: 60/20/20, seeded and stratified.")
        return split

    split = stored_splits[index].copy()
    if split_count > 1:
        notes.append(f"The file has {split_count} splits: took split {index}.")
    is_train = split == TRAIN
    if is_train.any() and not (split == VALIDATION).any():
        _assign_stratified_subsets(split, labels, is_train & is_labeled, _HOLDOUT_FRACTIONS)
        validation_count = np.count_nonzero(split == VALIDATION)
        notes.append(
            f"The split has no validation part: took {validation_count:,} of the training nodes."
        )
    return split


def _is_split_column(name: str, column: Column) -> bool:
    """Return whether the column is named like a split and has a value that means train."""
    if not (isinstance(column, Categories) and _SPLIT_NAME_PATTERN.search(normalize_name(name))):
        return False
    return any(_SUBSETS_BY_NAME.get(normalize_name(category)) == TRAIN for category in column.names)


def _pop_split_column(raw_graph: RawGraph, name: str) -> np.ndarray:
    """Remove the column `name` and convert it to a split. A missing value is `UNUSED`."""
    column = to_categories(raw_graph.node_columns.pop(name))
    subsets = [_SUBSETS_BY_NAME.get(normalize_name(category)) for category in column.names]
    if None in subsets:
        invalid_value = column.names[subsets.index(None)]
        raise InputError(f"{invalid_value!r} in column {name!r} is not train, validation or test")
    return np.array([*subsets, UNUSED], np.int8)[column.codes]


def _pop_mask_columns(raw_graph: RawGraph) -> list[np.ndarray]:
    """Remove Boolean columns such as train_mask and is_test, and combine them into splits.

    A numeric suffix, as in train_mask_2, identifies one of several splits.
    """
    splits_by_number: dict[str, np.ndarray] = {}
    for name in list(raw_graph.node_columns):
        match = _MASK_NAME_PATTERN.fullmatch(normalize_name(name))
        if match is None or (match["number"] and not match["mask"]):
            continue
        mask = _parse_mask(raw_graph.node_columns[name])
        if mask is None:
            continue
        split = splits_by_number.setdefault(match["number"], np.zeros(len(raw_graph.ids), np.int8))
        if split[mask].any():
            raise InputError(f"the mask column {name!r} overlaps another mask of the same split")
        split[mask] = _SUBSETS_BY_NAME[match["subset"]]
        del raw_graph.node_columns[name]
    return list(splits_by_number.values())


def _parse_mask(column: Column) -> np.ndarray | None:
    """Convert `column` to Booleans, with False for a missing value; None if it is not Boolean."""
    categories = to_categories(column)
    values = [_BOOLEANS_BY_NAME.get(name.lower()) for name in categories.names]
    if None in values:
        return None
    return np.array([*values, False])[categories.codes]


def _assign_stratified_subsets(
    split: np.ndarray, labels: Categories, node_mask: np.ndarray, fractions: dict[int, float]
) -> None:
    """Assign the nodes of `node_mask` to subsets of `split`, in the `fractions` within each class.

    The assignment is random but seeded. Each class gets at least one training node.
    """
    nodes = np.random.default_rng(0).permutation(np.flatnonzero(node_mask))
    nodes = nodes[np.argsort(labels.codes[nodes], kind="stable")]
    classes = labels.codes[nodes]
    class_sizes = np.bincount(classes)
    class_offsets = np.cumsum(class_sizes) - class_sizes
    ranks = np.arange(len(nodes)) - class_offsets[classes]
    quantiles = (ranks + 0.5) / class_sizes[classes]
    subset_indices = np.searchsorted(np.cumsum(list(fractions.values())), quantiles)
    split[nodes] = np.array(list(fractions))[subset_indices]
