"""Quantile binning."""

from typing import Any

import numpy as np

from kofn.errors import InputError, LimitError
from kofn.information.codes import LANES, MAX_LEVELS, Codes
from kofn.matrices.columns import Columns
from kofn.runtime.checks import whole_number
from kofn.runtime.kernels import kernel
from kofn.runtime.threads import parallel_map

# Columns are read as floats this many at a time, which keeps the scratch space small on tall tables.
_READ_WIDTH = 16


def discretize(X: Any, bins: Any = 5) -> np.ndarray:
    """Bin numbers for a vector or a samples x features table. `bins` is one number, or one a column.

    A column with at most `bins` distinct values keeps them. Others are cut at quantiles, with each cut
    closing the bin below it. Equal values share a bin, and a value that spans two cuts gets its own.
    """
    if np.ndim(X) == 1:
        return discretize(X.to_frame() if hasattr(X, "to_frame") else np.asarray(X)[:, None], bins)[:, 0]
    columns = Columns(X)
    return bin_columns(columns, bins_by_column(columns, bins)).to_array().astype(np.int64)


def bins_by_column(columns: Columns, bins: Any, chosen: np.ndarray | None = None) -> np.ndarray:
    """Check `bins` and give one number for each column. Text categories are never merged."""
    if np.isscalar(bins) or not hasattr(bins, "__len__"):
        counts = np.full(columns.n_features, whole_number("bins", bins, 2, MAX_LEVELS))
    elif len(bins) == columns.n_features:
        counts = np.array([whole_number("bins", count, 2, MAX_LEVELS) for count in bins])
    else:
        raise InputError(f"bins has {len(bins)} entries for {columns.n_features} columns.")
    for column, categories in columns.categories.items():
        if categories > MAX_LEVELS and (chosen is None or chosen[column]):
            raise LimitError(
                f"The column {columns.names[column]!r} has {categories:,} categories; "
                f"the limit is {MAX_LEVELS}."
            )
        counts[column] = max(2, categories)
    return counts


def bin_columns(columns: Columns, bins: np.ndarray, chosen: np.ndarray | None = None) -> Codes:
    """Bin the `chosen` columns, or all. The others are not read, and come out as constant."""
    codes = Codes.empty(columns.n_samples, columns.n_features)
    wanted = np.ones(columns.n_features, bool) if chosen is None else chosen

    def bin_tile(tile: int) -> None:
        for start in range(tile * LANES, min((tile + 1) * LANES, columns.n_features), _READ_WIDTH):
            span = slice(start, start + _READ_WIDTH)
            indices = start + np.flatnonzero(wanted[span])
            values = columns.read(span if wanted[span].all() else indices)
            codes.levels[indices] = _assign_bins(
                values, np.sort(values), bins[indices], codes.tiles[tile], indices % LANES
            )

    parallel_map(bin_tile, range(len(codes.tiles)), "Binning blocks of features")
    return codes


@kernel
def _find_cuts(ordered: np.ndarray, bins: int, cuts: np.ndarray) -> int:
    """Write the largest value of every bin but the last to `cuts`, and return how many there are."""
    last = len(ordered) - 1
    count = 0
    for i in range(last):
        if ordered[i] != ordered[i + 1]:
            cuts[count] = ordered[i]
            count += 1
            if count == bins:
                break
    if count < bins:
        return count
    count = 0
    for step in range(1, bins):
        position = last * step // bins
        cut = ordered[position]
        spans_next_cut = step + 1 < bins and ordered[last * (step + 1) // bins] == cut
        if spans_next_cut or cut == ordered[last]:
            while position >= 0 and ordered[position] == cut:
                position -= 1
            if position >= 0 and (count == 0 or cuts[count - 1] < ordered[position]):
                cuts[count] = ordered[position]
                count += 1
        if not spans_next_cut and cut < ordered[last]:
            cuts[count] = cut
            count += 1
    return count


@kernel
def _assign_bins(
    values: np.ndarray, ordered: np.ndarray, bins: np.ndarray, tile: np.ndarray, lanes: np.ndarray
) -> np.ndarray:
    n_columns, n_samples = values.shape
    levels = np.empty(n_columns, np.int64)
    cuts = np.empty(MAX_LEVELS + 1)
    assigned = np.zeros((n_columns, n_samples), np.uint8)
    for column in range(n_columns):
        levels[column] = 1 + _find_cuts(ordered[column], bins[column], cuts)
        for level in range(levels[column] - 1):
            cut = cuts[level]
            for sample in range(n_samples):
                assigned[column, sample] += values[column, sample] > cut
    for sample in range(n_samples):
        for column in range(n_columns):
            tile[sample, lanes[column]] = assigned[column, sample]
    return levels
