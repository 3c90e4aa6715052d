"""Features as the standardised numbers that a classifier takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kofn.errors import InputError
from kofn.matrices.frames import stored, to_matrix
from kofn.runtime.parts import Array, Part

# Narrower tables are always dense, and so every panel of a usual size is.
LEAST_SPARSE_WIDTH = 256
_MOST_SPARSE_DENSITY = 0.1


def categories_of(X: pd.DataFrame) -> dict[str, list[str]]:
    return {
        name: [str(category) for category in kind.categories]
        for name, kind in X.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind not in "biuf"
    }


def category_codes(column: pd.Series, categories: Sequence[str]) -> np.ndarray:
    """Each cell's place in `categories`, whatever its letter case; -1 if it is missing or unknown."""
    places = {category.strip().casefold(): place for place, category in enumerate(categories)}
    places |= {category: place for place, category in enumerate(categories)}
    codes, seen = pd.factorize(column)
    found = [places.get(str(cell), places.get(str(cell).strip().casefold(), -1)) for cell in seen]
    return np.array([*found, -1])[codes]


def as_numbers(X: pd.DataFrame, categories: Mapping[str, Sequence[str]], may_be_sparse: bool = False) -> Any:
    """The numeric columns and then a 0/1 column for each category, with NaN in the gaps."""
    numeric = X.drop(columns=list(categories)) if categories else X
    try:
        values = to_matrix(numeric)
    except (TypeError, ValueError) as error:
        raise InputError(f"A feature that must be numeric is not: {error}.") from error
    if np.isinf(stored(values)).any():
        name = numeric.columns[(abs(values) == np.inf).nonzero()[1][0]]
        raise InputError(f"The column {name!r} holds an infinite value (inf). Replace it, or leave it empty.")
    blocks = []
    for name, levels in categories.items():
        codes = category_codes(X[name], levels)[:, None]
        blocks.append(np.where(codes < 0, np.nan, codes == np.arange(len(levels))))
    is_wide = may_be_sparse and values.shape[1] >= LEAST_SPARSE_WIDTH
    if is_wide and (sparse.issparse(values) or np.count_nonzero(values) < _MOST_SPARSE_DENSITY * values.size):
        return sparse.hstack([sparse.csr_array(block) for block in (values, *blocks)], format="csr")
    values = values.toarray() if sparse.issparse(values) else values
    return np.hstack([values, *blocks]) if blocks else values


def quantiles(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Levels x columns, skipping gaps; 0 for an empty column. np.nanquantile loops over the columns."""
    ordered = np.sort(values, axis=0)
    places = levels[:, None] * ((values == values).sum(axis=0) - 1).clip(min=0)
    below, above = (np.take_along_axis(ordered, end(places).astype(int), 0) for end in (np.floor, np.ceil))
    below, above = np.nan_to_num(below), np.nan_to_num(above)
    return below + (above - below) * (places % 1)


class Encoding(Part):
    """Fills gaps with the training median, and standardises. Sparse tables are filled with 0, uncentred."""

    features: list[str]
    categories: dict[str, list[str]]
    fill: Array
    centre: Array
    scale: Array

    @classmethod
    def fit(cls, X: pd.DataFrame, may_be_sparse: bool = False) -> tuple["Encoding", Any]:
        """The encoding, and `X` as numbers."""
        categories = categories_of(X)
        values = as_numbers(X, categories, may_be_sparse)
        if sparse.issparse(values):
            from sklearn.preprocessing import StandardScaler  # Scoring need not wait for it.

            fill = centre = np.zeros(values.shape[1])
            scale = StandardScaler(with_mean=False).fit(_filled(values, fill)).scale_
        else:
            fill = quantiles(values, np.array([0.5]))[0]
            filled = _filled(values, fill)
            centre, scale = filled.mean(axis=0), filled.std(axis=0)
            scale[np.ptp(filled, axis=0) == 0] = 1
        names = X.columns.tolist()
        return cls(features=names, categories=categories, fill=fill, centre=centre, scale=scale), values

    @property
    def owners(self) -> list[str]:
        """The feature behind each column of numbers."""
        numeric = [name for name in self.features if name not in self.categories]
        return numeric + [name for name, levels in self.categories.items() for _ in levels]

    def narrowed(self, features: Sequence[str]) -> tuple["Encoding", np.ndarray]:
        """The encoding of some of the features, which are in this one's order, and their columns in it."""
        wanted = set(features)
        columns = np.array([place for place, name in enumerate(self.owners) if name in wanted], int)
        categories = {name: levels for name, levels in self.categories.items() if name in wanted}
        parts = {name: getattr(self, name)[columns] for name in ("fill", "centre", "scale")}
        return self.model_copy(
            update={"features": list(features), "categories": categories, **parts}
        ), columns

    def numbers(self, X: pd.DataFrame, may_be_sparse: bool = False) -> Any:
        values = as_numbers(X[self.features], self.categories, may_be_sparse)
        return values.toarray() if sparse.issparse(values) and self.centre.any() else values

    def filled(self, values: Any) -> Any:
        return _filled(values, self.fill)

    def standardised(self, values: Any) -> Any:
        values = self.filled(values)
        if not sparse.issparse(values):
            values -= self.centre
            values /= self.scale
            return values
        values.data /= self.scale[values.indices]
        return values


def _filled(values: Any, fill: np.ndarray) -> Any:
    if not sparse.issparse(values):
        return np.where(np.isnan(values), fill, values)
    values = values.copy()
    np.nan_to_num(values.data, copy=False)
    # scikit-learn's compiled solvers take 32-bit indices only.
    values.indices, values.indptr = values.indices.astype(np.int32), values.indptr.astype(np.int32)
    return values
