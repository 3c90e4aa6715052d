"""Whether an empty cell means "too little to detect", which is biology, or "not measured", which is not."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kofn.matrices.frames import total
from kofn.preprocess.detection import HIGHEST_LOG

_FEWEST_FEATURES = 20
_FEWEST_IN_BATCH = 5
_MOST_BATCHES = 100


def is_one_log_scale(rows: np.ndarray) -> bool:
    """Whether these are many positive columns, of like levels and small spreads, as logs of amounts are."""
    levels = _levels(rows)
    if np.sum(levels == levels) < _FEWEST_FEATURES or (rows < 0).any() or (rows > HIGHEST_LOG).any():
        return False
    low, middle, high = np.nanquantile(levels, [0.05, 0.5, 0.95])
    return bool(high < 3 * low and np.nanmedian(abs(rows - levels)) < 0.1 * middle)


def gaps_lean(rows: np.ndarray, is_gap: np.ndarray) -> int:
    """-1 if the gaps gather in the low features, 1 if in the high ones, as Ct's do, and otherwise 0."""
    ranks = _level_ranks(rows)
    gaps = is_gap.sum(axis=0)[ranks == ranks]
    if not gaps.any():
        return 0
    weights = gaps / gaps.sum()
    lean, chance = weights @ ranks[ranks == ranks] - 0.5, np.sqrt(weights @ weights / 12)
    return int(np.sign(lean)) if abs(lean) > max(0.1, 3 * chance) else 0


def at_the_limit(rows: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """Which features have far more gaps than most, and are among the lowest where they have values."""
    rates = is_gap.mean(axis=0)
    return (_level_ranks(rows) < 0.05) & (rates > 0.1 + 3 * np.median(rates))


def gaps_tell_the_label(is_gap: np.ndarray, labels: pd.DataFrame) -> np.ndarray:
    """Which features' gaps explain over half of the variance of a class, beyond what chance would."""
    gaps, design = is_gap - is_gap.mean(axis=0), (labels - labels.mean()).to_numpy()
    explained = (design.T @ gaps) ** 2 / np.outer((design**2).sum(axis=0), (gaps**2).sum(axis=0)).clip(1e-9)
    return explained.max(axis=0) > max(0.5, (2 * np.log(gaps.shape[1]) + 10) / len(gaps))


def gaps_fill_batches(is_gap: np.ndarray, divisions: Iterable[pd.Series], classes: np.ndarray) -> np.ndarray:
    """Which features are empty in whole batches of some division, and mostly there in each class outside.

    The second half tells a batch from a subtype of the class in which a feature is switched off.
    """
    found = np.zeros(is_gap.shape[1], bool)
    members = pd.get_dummies(classes, dtype=float).to_numpy()
    for division in divisions:
        if not 1 < division.nunique() <= _MOST_BATCHES:
            continue
        batches = pd.get_dummies(division.to_numpy(), dtype=float).to_numpy()
        sizes = batches.sum(axis=0)[:, None]
        is_inside = batches @ ((batches.T @ is_gap == sizes) & (sizes >= _FEWEST_IN_BATCH)) > 0
        outside, gaps_outside = members.T @ ~is_inside, members.T @ (is_gap & ~is_inside)
        found |= is_inside.any(axis=0) & (2 * gaps_outside < outside).all(axis=0)
    return found


def _levels(rows: np.ndarray) -> np.ndarray:
    """Each feature's mean; NaN where it has too few values for one."""
    counts = np.sum(rows == rows, axis=0)
    return total(rows, axis=0) / np.where(counts >= max(3, 0.05 * len(rows)), counts, np.nan)


def _level_ranks(rows: np.ndarray) -> np.ndarray:
    levels = pd.Series(_levels(rows))
    return ((levels.rank() - 0.5) / max(1, levels.count())).to_numpy()
