"""The array types that hold one value or one row for each node or edge."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

type Matrix = np.ndarray | sparse.csr_array

STRING_DTYPE = np.dtypes.StringDType()


@dataclass(frozen=True, eq=False)
class Categories:
    """A categorical column.

    Attributes:
        codes: Each row's index into `names`, or -1 for a missing value.
        names: The category names.
    """

    codes: np.ndarray
    names: tuple[str, ...]

    def __getitem__(self, rows: np.ndarray) -> "Categories":
        return Categories(self.codes[rows], self.names)

    def get_name(self, row: int) -> str:
        """Return the category name of `row`, or "" if its value is missing."""
        code = self.codes[row]
        return self.names[code] if code >= 0 else ""

    def count_values(self) -> np.ndarray:
        """Return the number of rows in each category, ignoring missing values."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))


# A numeric column is float64, with NaN for a missing value.
type Column = np.ndarray | Categories
