"""Whether a table holds raw counts. docs/counts.md gives the rules."""

from typing import Any, Literal

import numpy as np
from scipy import sparse

from kofn.matrices.frames import stored, to_matrix

Verdict = Literal["counts", "unsure", "other"]

_FEWEST_GENES = 10
_FEWEST_SMALL_VALUES = 20
_SURE_GENES = 100
_HIGHEST_CODE = 20  # Genotypes, copy numbers and scores stay below this.
_FEWEST_READS = 200  # Tallies of mutations stay below this.
_LOWEST_FLOOR = 20
_CELLS_LOOKED_AT = 500_000


def could_be_counts(X: Any) -> bool:
    """Whether no value is negative and most are whole. RSEM and Salmon estimate some counts as fractions."""
    cells = stored(to_matrix(X))
    if (cells < 0).any() or np.isinf(cells).any():
        return False
    small = cells[(cells > 0) & (cells < 100)]  # Large measurements are often rounded to whole numbers.
    telling = small if len(small) >= _FEWEST_SMALL_VALUES else cells[cells > 0]
    return not len(telling) or bool(np.mean(telling == np.rint(telling)) >= 0.5)


def sampled(values: Any) -> np.ndarray:
    """Evenly spaced samples, as a dense array."""
    step = max(1, min(values.shape[0] * values.shape[1] // _CELLS_LOOKED_AT, values.shape[0] // 50))
    rows = sparse.csr_array(values)[::step].toarray() if sparse.issparse(values) else values[::step]
    return np.nan_to_num(np.asarray(rows, float), posinf=-1, neginf=-1)


def countable_columns(rows: np.ndarray) -> np.ndarray:
    """Which columns can be genes, as against measurements that stand beside them."""
    countable = rows.min(axis=0) >= 0
    fractions = (rows != np.rint(rows)).sum(axis=0)
    are_estimates = np.mean(fractions > 0) > 0.1
    return countable if are_estimates else countable & (fractions == 0)


def judge(rows: np.ndarray, is_stated: bool = False) -> Verdict:
    """`is_stated`: the user says that there are counts, so only what cannot be counts is not."""
    countable = countable_columns(rows)
    if is_stated:
        is_possible = countable.mean() >= 0.8 and could_be_counts(rows[:, countable])
        return "counts" if is_possible and rows[:, countable].max() > 2 else "other"
    if countable.sum() < max(_FEWEST_GENES, 0.8 * len(countable)):
        return "other"
    rows = rows[:, countable]
    if not could_be_counts(rows) or rows.max() <= _HIGHEST_CODE or _are_pixels(rows):
        return "other"
    if np.median(rows.sum(axis=1)) < _FEWEST_READS or _are_floored(rows):
        return "other"
    peaks = rows.max(axis=0)
    spans_magnitudes = peaks.max() >= 4 * np.quantile(peaks[peaks > 0], 0.75)
    if rows.shape[1] >= _SURE_GENES and not _fill_a_byte(peaks):
        return "counts" if spans_magnitudes or _rise_together(rows) else "other"
    return "unsure" if _rise_together(rows) or _vary_like_genes(rows) else "other"


def _are_floored(rows: np.ndarray) -> bool:
    """Microarray intensities are often raised to a floor of 20 or 100. Counts pile up only near zero."""
    return bool(rows.min() >= _LOWEST_FLOOR and np.mean(rows == rows.min()) > 0.05)


def _fill_a_byte(peaks: np.ndarray, at_least: int = 0) -> bool:
    return bool(at_least <= peaks.max() <= 255 and np.median(peaks) >= 0.6 * peaks.max())


def _vary_like_genes(rows: np.ndarray) -> bool:
    """Most columns take many values and lean to the right, and their levels lie far apart."""
    levels = 1 + (np.diff(np.sort(rows, axis=0), axis=0) > 0).sum(axis=0)
    low, high = np.quantile(rows.mean(axis=0), [0.1, 0.9])
    skew = (_standardised(rows) ** 3).mean(axis=0)
    return bool(np.median(levels) >= min(20, len(rows) / 2) and high > 10 * low and np.median(skew) > 0.5)


def _are_pixels(rows: np.ndarray) -> bool:
    """Pixels share a ceiling, or resemble their neighbours far more than they do other columns."""
    peaks = rows.max(axis=0)
    if np.sum(peaks == peaks.max()) > max(3, 0.05 * len(peaks)) or _fill_a_byte(peaks, at_least=240):
        return True
    if len(rows) < 10 or peaks.max() >= 4 * np.median(peaks):
        return False
    scores = _standardised(rows)
    near, far = (
        np.median((scores * np.roll(scores, lag, 1)).mean(axis=0)) for lag in (1, len(peaks) // 3 + 7)
    )
    return bool(near > 0.5 and 1 - near < 0.5 * (1 - far))


def _rise_together(rows: np.ndarray) -> bool:
    """Whether the samples' totals vary and carry the typical column with them, as library size does."""
    totals = rows.sum(axis=1, keepdims=True)
    if len(rows) < 4 or totals.std() < 0.05 * totals.mean():
        return False
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    agreement = (_standardised(np.log1p(varying)) * _standardised(np.log1p(totals - varying))).mean(axis=0)
    return bool(np.median(agreement) > 0.3)


def _standardised(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-12)
