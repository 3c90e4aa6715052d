"""Quantile binning."""

from typing import Any

import numba
import numpy as np

from kofn.errors import InputError, LimitError
from kofn.information.codes import LANES, MAX_LEVELS, Codes
from kofn.matrices.blocks import map_blocks
from kofn.matrices.columns import Columns, fill_gaps
from kofn.runtime.checks import whole_number
from kofn.runtime.kernels import kernel

_SAMPLES_A_STEP = 256  # Their part of a tile stays in the cache while each column is written to it.


def discretize(X: Any, bins: Any = 5) -> np.ndarray:
    """Bin numbers for a vector or a samples x features table. `bins` is one number, or one a column.

    A column with at most `bins` distinct values keeps them. Others are cut at quantiles, with each cut
    closing the bin below it. Equal values share a bin, and a value that spans two cuts gets its own.

    Example:
        >>> kofn.discretize([0.1, 7.0, 0.4, 3.0], bins=2).tolist()
        [0, 1, 0, 1]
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

    def bin_block(block: np.ndarray) -> None:
        values = columns.read(block, fill=False)
        ordered = np.sort(values)
        for row in np.flatnonzero(np.isnan(ordered[:, -1])):
            codes.observed[block[row]] = 1 - np.isnan(values[row]).mean()
            fill_gaps(values[row])
            ordered[row] = np.sort(values[row])
        _assign_bins(values, ordered, block, bins, codes.tiles, codes.levels, codes.middles)

    map_blocks(bin_block, np.flatnonzero(wanted), columns.n_samples, "Binning blocks of features")
    return codes


@numba.njit(inline="always")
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


@numba.njit(inline="always")
def _find_middle(ordered: np.ndarray) -> float:
    low = high = (len(ordered) - 1) // 2
    median = ordered[low]
    while low > 0 and ordered[low - 1] == median:
        low -= 1
    while high < len(ordered) and ordered[high] == median:
        high += 1
    return median if low + high <= len(ordered) else ordered[low - 1]


@kernel
def _assign_bins(
    values: np.ndarray,
    ordered: np.ndarray,
    columns: np.ndarray,
    bins: np.ndarray,
    tiles: np.ndarray,
    levels: np.ndarray,
    middles: np.ndarray,
) -> None:
    n_rows, n_samples = values.shape
    cuts = np.empty(MAX_LEVELS + 1)
    assigned = np.zeros((n_rows, n_samples), np.uint8)
    for row in range(n_rows):
        n_cuts = _find_cuts(ordered[row], bins[columns[row]], cuts)
        levels[columns[row]] = n_cuts + 1
        middles[columns[row]] = _find_middle(ordered[row])
        for level in range(n_cuts):
            cut = cuts[level]
            for sample in range(n_samples):
                assigned[row, sample] += values[row, sample] > cut
    for start in range(0, n_samples, _SAMPLES_A_STEP):
        samples = range(np.uint64(start), np.uint64(min(start + _SAMPLES_A_STEP, n_samples)))
        for row in range(n_rows):
            tile, lane = divmod(np.uint64(columns[row]), np.uint64(LANES))
            for sample in samples:
                tiles[tile, sample, lane] = assigned[row, sample]
