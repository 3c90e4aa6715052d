"""Chooses the stable features that a laboratory measures beside a panel, as it does housekeeping genes."""

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.runtime.wording import option

_POOL = 15


def stable_features(logs: np.ndarray, count: int, is_allowed: np.ndarray) -> np.ndarray:
    """The columns that vary least once each sample's overall level is taken out. No label is used.

    Args:
        logs: Samples x features on a log scale, with NaN where nothing was detected.
    """
    # A value that many samples share at the bottom is a floor, and does not follow the input amount.
    on_floor = np.sum(logs == logs.min(axis=0), axis=0) > max(2, 0.1 * len(logs))
    complete = np.flatnonzero(np.isfinite(logs).all(axis=0) & ~on_floor)
    allowed = complete[is_allowed[complete]]
    if len(allowed) < count:
        raise InputError(
            f"{option('references', count)} needs that many features that every sample detects, and there "
            f"are {len(allowed)}."
        )
    if len(allowed) == count:
        return allowed
    means = logs[:, complete].mean(axis=0)
    deviations = logs[:, complete] - means
    residuals = deviations - np.median(deviations, axis=1, keepdims=True)
    # A faint feature is lost first at a low input, and an array's background only looks steady.
    faintness = (0.8 / pd.Series(means).rank(pct=True).to_numpy()).clip(1, 3)
    costs = np.where(is_allowed[complete], residuals.std(axis=0) * faintness, np.inf)
    pool = np.argsort(costs, kind="stable")[: min(_POOL * count, len(allowed))].tolist()
    # Their mean is what counts, so each next one should err in other samples than those before it.
    chosen = [pool.pop(0)]
    while len(chosen) < count:
        sums = residuals[:, pool] + residuals[:, chosen].sum(axis=1, keepdims=True)
        chosen.append(pool.pop(int(np.argmin(sums.var(axis=0) + costs[pool] ** 2))))
    return complete[chosen]
