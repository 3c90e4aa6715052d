"""One view of arrays, sparse matrices and DataFrames, read a few columns at a time."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.errors import InputError

_MOST_COPIED_CELLS = 1 << 22
_SAMPLES_A_STEP = 512


class Columns:
    """The features of a samples x features table.

    Attributes:
        names: Each column's name; x0, x1, ... where the table has none.
        categories: {column: number of categories} for text categories, whose order means nothing.
    """

    def __init__(self, X: Any) -> None:
        self.categories: dict[int, int] = {}
        names = getattr(X, "columns", None)
        if not isinstance(X, pd.DataFrame) and not sparse.issparse(X):
            X = _numeric_array(X)
        if X.ndim != 2 or 0 in X.shape:
            raise InputError(f"X must be a table of samples x features; got shape {X.shape}.")
        self.n_samples, self.n_features = map(int, X.shape)
        self.names = list(_numbered(self.n_features) if names is None else map(str, names))
        if isinstance(X, pd.DataFrame) and _is_one_array(X):
            X = X.to_numpy()
        if isinstance(X, pd.DataFrame):  # Slicing a frame takes time in proportion to all its columns.
            self._table: Any = [
                self._numeric(position, column) for position, (_, column) in enumerate(X.items())
            ]
        elif sparse.issparse(X):
            self._table = X.tocsc()
        else:  # A small table is turned once, and not in every pass.
            self._table = np.asfortranarray(X) if X.size <= _MOST_COPIED_CELLS else X

    def _numeric(self, position: int, column: pd.Series) -> Any:
        """The column as something that NumPy can cast to floats, or the error to raise if it is read."""
        dtype = column.dtype
        if isinstance(dtype, np.dtype | pd.SparseDtype) and dtype.kind in "biuf":
            return column.values
        if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind not in "biuf":
            codes = column.cat.remove_unused_categories().cat.codes
            if not dtype.ordered:
                self.categories[position] = int(codes.max()) + 1
            return codes.where(codes >= 0).to_numpy()
        try:
            plain = column if dtype.kind in "biuf" else column.astype(object)
            return plain.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            return InputError(
                f"The column {column.name!r} is not numeric ({error}). Exclude it, or give it the "
                "dtype 'category' to use it as a categorical feature."
            )

    def read(self, columns: Sequence[int] | np.ndarray | slice, fill: bool = True) -> np.ndarray:
        """These columns as the rows of a new float array, with gaps filled or left as NaN."""
        positions = range(self.n_features)[columns] if isinstance(columns, slice) else columns
        block = np.empty((len(positions), self.n_samples))
        if isinstance(self._table, list):
            for row, position in enumerate(positions):
                if isinstance(self._table[position], InputError):
                    raise self._table[position]
                block[row] = self._table[position]
        else:
            part = self._table[:, columns if isinstance(columns, slice) else _as_slice(columns)].T
            _copy_in_steps(part if isinstance(part, np.ndarray) else part.toarray(), block)
        is_finite = np.isfinite(block)
        incomplete = [] if is_finite.all() else np.flatnonzero(~is_finite.all(axis=1)).tolist()
        for row in incomplete:
            if np.isinf(block[row]).any():
                name = self.names[positions[row]]
                raise InputError(
                    f"The column {name!r} holds an infinite value (inf) in sample number "
                    f"{np.isinf(block[row]).argmax() + 1}. Replace it with a number or leave it missing."
                )
        if fill:
            for row in incomplete:
                fill_gaps(block[row])
        return block


def _copy_in_steps(part: np.ndarray, block: np.ndarray) -> None:
    """In a table stored by rows each sample is on a page of its own, and few pages stay at hand."""
    step = block.shape[1] if part.strides[1] == part.itemsize else _SAMPLES_A_STEP
    for start in range(0, block.shape[1], step):
        block[:, start : start + step] = part[:, start : start + step]


@functools.lru_cache(1)
def _numbered(n: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(n))


def _as_slice(columns: Sequence[int] | np.ndarray) -> Any:
    """An unbroken run as a slice, which is much the quicker to read."""
    if not len(columns) or columns[-1] - columns[0] != len(columns) - 1:
        return columns
    is_run = len(columns) == 1 or (np.arange(columns[0], columns[-1] + 1) == columns).all()
    return slice(columns[0], columns[-1] + 1) if is_run else columns


def _is_one_array(X: pd.DataFrame) -> bool:
    """Whether the frame's numbers can be had without a copy. Its columns one by one take 20 µs each."""
    kind, *others = set(X.dtypes)
    if others or not isinstance(kind, np.dtype) or kind.kind not in "biuf":
        return False
    return np.may_share_memory(X.iloc[:1].to_numpy(), X.iloc[:, 0].to_numpy())


def _numeric_array(X: Any) -> np.ndarray:
    try:
        array = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
        if array.dtype.kind in "cmM":
            raise ValueError(f"its type is {array.dtype}")
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold real numbers: {error}.") from error


def fill_gaps(column: np.ndarray) -> None:
    """Draw each missing cell from the column's own values.

    A gap as its own bin, or filled with one value, would tell the label wherever one class has more
    gaps. The draw is seeded by the column, so it is the same in any position and for any copy.
    """
    gaps = np.isnan(column)
    observed = column[~gaps]
    if not len(observed):
        column[:] = 0.0
        return
    seed = zlib.crc32(np.argsort(column, kind="stable").astype("<i8").tobytes())
    column[gaps] = np.random.default_rng(seed).choice(observed, gaps.sum())
