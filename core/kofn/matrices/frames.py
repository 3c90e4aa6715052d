"""Between DataFrames and the arrays or sparse matrices under them, without making sparse data dense."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

# A cell that was never measured, in an assay whose other gaps mean "undetected". It is a NaN to NumPy and
# pandas. As with R's NA, only its bits tell it from any other.
NOT_MEASURED = float(np.uint64(0x7FFC_0000_0000_0000).view(float))


def is_not_measured(values: np.ndarray) -> np.ndarray:
    return values.astype(float, copy=False).view(np.uint64) == np.float64(NOT_MEASURED).view(np.uint64)


def to_frame(values: Any, index: Any = None, columns: Any = None) -> pd.DataFrame:
    if not sparse.issparse(values):
        return pd.DataFrame(values, index=index, columns=columns, copy=False)
    frame = pd.DataFrame.sparse.from_spmatrix(values, index=index, columns=columns)
    if frame.shape[1] and frame.dtypes.iloc[0].fill_value != 0:  # pandas 3 takes absent floats for NaN.
        for _, column in frame.items():
            column.array.fill_value = 0
    return frame


def to_matrix(X: Any, sparse_format: str = "csr") -> Any:
    """Floats: a sparse array if `X` is sparse, or else a NumPy array. From a frame, "csc" is the faster."""
    if not isinstance(X, pd.DataFrame):
        if sparse.issparse(X):
            return sparse.csr_array(X, dtype=float).asformat(sparse_format)
        return np.asarray(X, float)
    kinds = X.dtypes.tolist()
    if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
        return X.to_numpy(float)  # Filling the gaps would overwrite NOT_MEASURED.
    if all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return _sparse_columns(X).asformat(sparse_format)
    return X.to_numpy(float, na_value=np.nan)


def column_arrays(X: pd.DataFrame) -> list[Any]:
    """The public `items` makes and keeps a Series for each column, which takes ten times as long."""
    return list(X._iter_column_arrays())


def _sparse_columns(X: pd.DataFrame) -> sparse.csc_array:
    """`X.sparse.to_coo()` takes several times as long."""
    columns = column_arrays(X)
    cells = np.concatenate([column.sp_values for column in columns], dtype=float)
    rows = np.concatenate([column.sp_index.indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    if len(cells) <= np.iinfo(rows.dtype).max:  # Or else SciPy widens `rows` to match.
        starts = starts.astype(rows.dtype)
    return sparse.csc_array((cells, rows, starts), X.shape)


def stored(values: Any) -> np.ndarray:
    """The cells of an array, or those that a sparse matrix stores."""
    return values.data if sparse.issparse(values) else values


def total(values: Any, axis: int) -> np.ndarray:
    """Sums that skip missing cells."""
    if sparse.issparse(values):
        if np.isnan(values.data).any():
            values = values.copy()
            np.nan_to_num(values.data, copy=False)
        return np.asarray(values.sum(axis=axis, dtype=float)).ravel()
    return np.sum(values, axis=axis, dtype=float, where=values == values)


def cut(values: Any, rows: np.ndarray, columns: np.ndarray) -> Any:
    """A copy of these rows and columns, in which each column is contiguous."""
    if sparse.issparse(values):
        part = sparse.csr_array(values)
        if not np.array_equal(rows, np.arange(part.shape[0])):
            part = part[rows]
        part = part.tocsc()
        return part if np.array_equal(columns, np.arange(part.shape[1])) else part[:, columns]
    part = np.empty((len(rows), len(columns)), values.dtype, order="F")
    source, outer, inner, target = (
        (values.T, columns, rows, part.T)
        if values.strides[0] < values.strides[1]
        else (values, rows, columns, part)
    )
    step = max(1, 2**21 // max(1, source.shape[1]))
    for start in range(0, len(outer), step):
        target[start : start + step] = source[outer[start : start + step]].take(inner, axis=1)
    return part


def dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else values


def distinct_counts(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """How many different values each column has, or with `axis=1` each row. Gaps add none."""
    return 1 + (np.diff(np.sort(values, axis=axis), axis=axis) > 0).sum(axis=axis)
