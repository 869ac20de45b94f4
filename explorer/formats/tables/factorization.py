"""Integer encoding of string columns."""

from typing import NamedTuple

import numpy as np
import polars as pl


class Factorization(NamedTuple):
    """The unique strings of a column, and each cell's int32 index into them; -1 for a null."""

    uniques: pl.Series
    codes: np.ndarray


def factorize_strings(strings: pl.Series, seed: int = 0) -> Factorization:
    """Encode `strings` as indices into their unique values, which are in arbitrary order.

    Sorting the hashes, with the row index in their low bits, is several times faster than a hash
    table. The result is exact even if hashes collide.

    Args:
        strings: A column of strings, which may have nulls.
        seed: The seed of the hash function.
    """
    row_count = len(strings)
    codes = np.full(row_count, -1, np.int32)
    if strings.has_nulls():
        non_null = factorize_strings(strings.drop_nulls(), seed)
        codes[strings.is_not_null().to_numpy()] = non_null.codes
        return Factorization(uniques=non_null.uniques, codes=codes)
    if not row_count:
        return Factorization(uniques=strings, codes=codes)

    row_mask = np.uint64(2 ** row_count.bit_length() - 1)
    keys = _compute_hashes(strings, seed) & ~row_mask
    keys |= np.arange(row_count, dtype=np.uint64)
    keys.sort()
    rows = (keys & row_mask).view(np.int64)
    is_new_hash = np.append(True, (keys[1:] ^ keys[:-1]) > row_mask)
    codes[rows] = np.cumsum(is_new_hash, dtype=np.int32) - 1
    uniques = strings.gather(rows[is_new_hash])

    # Strings whose hash collides with another string's are factorized again with the next seed.
    is_collision = uniques.gather(codes) != strings
    if is_collision.any():
        collisions = factorize_strings(strings.filter(is_collision), seed + 1)
        codes[is_collision.to_numpy()] = collisions.codes + len(uniques)
        uniques = pl.concat([uniques, collisions.uniques])
    return Factorization(uniques=uniques, codes=codes)


def sort_factorization(factorization: Factorization, sort_keys: pl.Series) -> Factorization:
    """Order the unique values by `sort_keys`, which has one key for each, and remap the codes.

    >>> unsorted = factorize_strings(pl.Series(["b", None, "a", "b"]))
    >>> uniques, codes = sort_factorization(unsorted, unsorted.uniques)
    >>> uniques.to_list(), codes.tolist()
    (['a', 'b'], [1, -1, 0, 1])
    """
    order = sort_keys.arg_sort().to_numpy()
    # The extra last entry maps the code -1 to itself.
    old_to_new = np.full(len(order) + 1, -1, np.int32)
    old_to_new[order] = np.arange(len(order))
    return Factorization(
        uniques=factorization.uniques.gather(order), codes=old_to_new.take(factorization.codes)
    )


def _compute_hashes(strings: pl.Series, seed: int) -> np.ndarray:
    return strings.hash(seed).to_numpy()
