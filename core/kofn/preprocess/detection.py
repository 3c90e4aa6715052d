"""What kind of measurement a table holds, by its values. docs/measurements.md explains the rules."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from kofn.matrices.frames import dense, stored, to_matrix
from kofn.preprocess.kinds import LAST_CYCLE, Kind

Verdict = Kind | Literal["maybe-counts"]

# A table of this many features is one assay, so that what moves them all is technical.
WIDE = 100
# Genotypes, copy numbers and scores end here. Counts reach below it, and intensities do not.
SMALL = 20
_FEWEST_PROTEINS = 5
_FEWEST_GENES = 10
# Fewer fractions that rise together are as likely to be sizes, or the markers of one illness.
_FEWEST_ESTIMATED_GENES = 40
_FEWEST_READS = 200
# No gene that is typical of its table has so many reads.
_MOST_TYPICAL_READS = 100_000
# No log of a measurement is so large.
HIGHEST_LOG = 64
_LOWEST_USUAL_CT = 20
# Below this, even log(1 + x) spreads more as it rises.
_FAINT = 2

_CELLS_LOOKED_AT = 100_000
_ROWS_LOOKED_AT = 200
_COLUMNS_LOOKED_AT = 2000


def could_be_counts(X: Any) -> bool:
    """Whether no value is negative, and more are whole than rounding would make.

    Args:
        X: An array, a sparse matrix or a DataFrame of numbers.

    Returns:
        True for the estimates of Salmon and RSEM too, which are whole wherever no read was ambiguous.

    Example:
        >>> from kofn.data import could_be_counts
        >>> could_be_counts([[0, 3, 12.25, 7.1, 2.9]]), could_be_counts([[0.1, 2.5, 12.25]])
        (True, False)
    """
    cells = stored(to_matrix(X))
    if (cells < 0).any() or np.isinf(cells).any():
        return False
    cells = cells[:: 1 + cells.size // _CELLS_LOOKED_AT] if cells.ndim == 1 else _some_cells(cells)
    small = cells[(cells > 0) & (cells < 100)]  # Large measurements are often rounded to whole numbers.
    fractions = (small if len(small) >= SMALL else cells[cells > 0]) % 1
    n_whole, n_halves = np.sum(fractions == 0), np.sum(fractions == 0.5)
    return bool(2 * n_whole >= len(fractions) or n_whole - 2 * n_halves >= 0.1 * len(fractions))


def sample_rows(n_samples: int) -> np.ndarray:
    """The samples to judge by. They are drawn, as a stride could meet one class only."""
    return np.sort(np.random.default_rng(0).permutation(n_samples)[:_ROWS_LOOKED_AT])


def sampled(X: pd.DataFrame) -> np.ndarray:
    """The `sample_rows` of numeric columns, as a dense array in which an infinite value is negative."""
    rows = sample_rows(len(X))
    is_sparse = isinstance(X.dtypes.iloc[0], pd.SparseDtype)
    values = to_matrix(X)[rows] if is_sparse else to_matrix(X.iloc[rows])
    values = dense(values)
    return np.where(np.isinf(values), -1, values)


def judge(rows: np.ndarray) -> Verdict:
    """What the size and spread of these values show. Logs are "as-is" here; gaps.py looks further."""
    amounts = ~(rows < 0).any(axis=0)
    if amounts.mean() < 0.8:
        return "as-is"
    rows = _some_columns(rows[:, amounts])
    positive = rows[rows > 0]
    if not len(positive) or _fill_a_byte(rows):
        return "as-is"
    peaks = np.nan_to_num(rows).max(axis=0)
    is_whole, is_wide = could_be_counts(rows), rows.shape[1] >= WIDE
    if is_whole and (positive.max() <= SMALL or np.median(np.nansum(rows, axis=1)) < _FEWEST_READS):
        return "as-is"
    # Counts reach down to zero through 1, 2, 3. Intensities stop at a detection limit, or on a floor.
    stops_short = positive.min() >= (SMALL if is_wide else HIGHEST_LOG)
    is_large = np.mean(peaks > HIGHEST_LOG) > 0.1 and len(peaks) >= _FEWEST_PROTEINS
    if is_large and (np.median(positive) > _MOST_TYPICAL_READS or (stops_short and (rows == 0).any())):
        return "intensities"
    if np.sum(peaks > 2) >= _FEWEST_GENES:
        spans, has_depth = _levels_span_magnitudes(rows), rise_together(rows)
        is_unlogged = (is_large and (spans or has_depth)) or _spread_grows_with_level(rows)
        if is_unlogged and positive.min() >= SMALL and np.mean(rows == positive.min()) > 0.05:
            return "intensities" if has_depth else "abundances"
        if is_whole and is_wide and (spans or has_depth):
            return "counts"
        if is_whole and spans and has_depth and len(peaks) >= _FEWEST_ESTIMATED_GENES and positive.min() == 1:
            return "counts"
        if is_unlogged and is_wide and _are_scaled_reads(rows):
            return "counts"
        if is_unlogged and is_wide and has_depth and np.mean(positive < 0.5) < 0.05:
            return "counts" if (rows == 0).any() and np.mean(np.isnan(rows)) < 0.01 else "intensities"
        if is_unlogged and is_wide:
            return "abundances"
        leans_right = np.median(_skews(rows)) > 0.5
        if is_whole and are_codes(rows).mean() < 0.5 and (has_depth or (spans and leans_right)):
            return "maybe-counts"
        if is_unlogged and has_depth and len(peaks) >= _FEWEST_ESTIMATED_GENES:
            return "maybe-counts"
    return "abundances" if are_lognormal(rows, 4).mean() > 0.5 else "as-is"


def dip_below_zero(values: np.ndarray) -> bool:
    """Whether these are unlogged amounts, many of which a subtracted background left just below zero."""
    rows = _some_columns(values)[sample_rows(len(values))]
    if (rows < 0).any(axis=0).mean() <= 0.2 or not _spread_grows_with_level(rows):
        return False
    levels = _mean(rows)
    return bool(-np.nanmin(values) < np.median(levels[levels > _FAINT]))


def _spread_grows_with_level(rows: np.ndarray) -> bool:
    """Whether the higher features vary more, as amounts do and logs do not, however few of them are high."""
    if rows.shape[1] < WIDE or np.isinf(rows).any():
        return False
    levels = _mean(rows)
    is_clear = levels > _FAINT
    if is_clear.sum() < SMALL or levels.max() < 2 * HIGHEST_LOG:
        return False
    low, high = np.quantile(levels[is_clear], [0.1, 0.95])
    spreads = _mean(_centred(rows[:, is_clear]) ** 2)
    ranks = _standardised(pd.DataFrame({"level": levels[is_clear], "spread": spreads}).rank().to_numpy())
    return bool(high > 10 * low and np.mean(ranks[:, 0] * ranks[:, 1]) > 0.6)


def _are_scaled_reads(rows: np.ndarray) -> bool:
    """Whether each sample's least value recurs, and is about one read under a size factor of its own."""
    least = np.where(rows > 0, rows, np.inf).min(axis=1)
    recurs = np.mean(rows == least[:, None], axis=1) > 0.005
    return bool(np.mean(recurs & (least > 0.1) & (least < 10)) > 0.5 and 2 * len(set(least)) > len(least))


def are_lognormal(rows: np.ndarray, fold: float) -> np.ndarray:
    """Which columns lean to the right, lean less in logs, and vary `fold`-fold in their middle 80%."""
    positive = np.where(rows > 0, rows, np.nan)
    skews = _skews(positive)
    found = (skews > 0.5) & ~(rows < 0).any(axis=0)
    logs = np.log(positive[:, found])
    varies = 2.56 * np.sqrt(_mean(_centred(logs) ** 2)) > np.log(fold)
    found[found] = varies & (skews[found] > 2 * abs(_skews(logs)))
    return found


def are_codes(rows: np.ndarray) -> np.ndarray:
    """Which columns hold only small whole numbers, as 0/1 mutations and scores do."""
    is_small = np.isnan(rows) | ((rows == np.rint(rows)) & (abs(rows) <= SMALL))
    return is_small.all(axis=0) & (np.nan_to_num(rows) != 0).any(axis=0)


def could_be_genes(rows: np.ndarray) -> np.ndarray:
    """Which columns of a table of counts can be genes, as against measurements that stand beside them."""
    rows = np.nan_to_num(rows)
    has_fractions = (rows != np.rint(rows)).any(axis=0)
    are_estimates = has_fractions.mean() > 0.1
    # Counting alone makes the variance as large as the mean. A code varies less, beyond doubt.
    dispersion = (rows.var(axis=0) + 1e-9) / (rows.mean(axis=0) + 1e-9)
    is_too_steady = np.cbrt(dispersion) < 1 - 4 * np.sqrt(2 / (9 * len(rows)))
    return (rows.min(axis=0) >= 0) & (are_estimates | ~has_fractions) & ~(is_too_steady & are_codes(rows))


def could_be_ct(values: np.ndarray) -> bool:
    """Whether most columns lie where qPCR's cycles do. Logged protein intensities lie there too."""
    cycles = np.where((values > 0) & (values < LAST_CYCLE), values, np.nan)
    is_mostly_there = 2 * np.sum(cycles == cycles, axis=0) > np.sum(values == values, axis=0)
    means, spreads = _mean(cycles), np.sqrt(_mean(_centred(cycles) ** 2))
    return bool(np.mean(is_mostly_there & (means >= _LOWEST_USUAL_CT) & (spreads < 0.2 * means)) >= 0.5)


def rise_together(rows: np.ndarray) -> bool:
    """Whether the samples' totals vary and carry the typical column with them, as library size does."""
    rows = np.nan_to_num(_some_columns(rows)).clip(min=0)
    totals = rows.sum(axis=1, keepdims=True)
    if len(rows) < 4 or totals.std() < 0.05 * totals.mean() or not np.ptp(rows, axis=0).any():
        return False
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    own, others = np.log(np.where(varying > 0, varying, np.nan)), np.log1p(totals - varying)
    return bool(np.median(_mean(_standardised(own) * _standardised(others))) > 0.3)


def _some_cells(values: np.ndarray) -> np.ndarray:
    rows = values[sample_rows(len(values))]
    return rows[:, :: 1 + rows.size // _CELLS_LOOKED_AT]


def _some_columns(rows: np.ndarray) -> np.ndarray:
    return rows[:, :: 1 + rows.shape[1] // _COLUMNS_LOOKED_AT]


def _fill_a_byte(rows: np.ndarray) -> bool:
    """Pixels share the ceiling of 255."""
    peaks = np.nan_to_num(rows).max(axis=0)
    return bool(240 <= peaks.max() <= 255 and np.quantile(peaks, 0.75) >= 0.6 * peaks.max())


def _levels_span_magnitudes(rows: np.ndarray) -> bool:
    means = _mean(rows)
    low, high = np.quantile(means[means > 0], [0.1, 0.99])
    return bool(high > 10 * low)


def _mean(rows: np.ndarray) -> np.ndarray:
    is_observed = rows == rows
    return rows.sum(axis=0, where=is_observed) / np.maximum(1, np.count_nonzero(is_observed, axis=0))


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - _mean(rows)


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = _centred(rows)
    return centred / np.maximum(np.sqrt(_mean(centred**2)), 1e-300)


def _skews(rows: np.ndarray) -> np.ndarray:
    scores = _standardised(rows)
    return _mean(scores * scores * scores)
