"""Logistic regression with balanced classes, as scikit-learn defines it.

An evaluation fits thousands of these to a few columns each, where scikit-learn spends ten times as long
on checks as Newton's method needs for the fit.
"""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

# Below scikit-learn's 1, as a panel is fitted to the samples that chose it, which flatter it.
C = 0.3
# The margin of a class that a training set lacks.
NEVER = -1e6

_MOST_NEWTON_COLUMNS = 64
_MOST_STEPS = 200
_SMALL_STEP = 1e-4


def fit_logistic(inputs: Any, members: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and the intercept that tell `members` from the other samples."""
    if not members.any():
        return np.zeros(inputs.shape[1]), NEVER
    importance = C / (2 * np.where(members, members.mean(), 1 - members.mean()))
    if sparse.issparse(inputs) or inputs.shape[1] > _MOST_NEWTON_COLUMNS:
        fitted = LogisticRegression(max_iter=500).fit(inputs, members, sample_weight=importance)
        return fitted.coef_[0], fitted.intercept_[0]
    design = np.vstack([inputs.T, np.ones(len(inputs))])
    penalty = np.append(np.ones(inputs.shape[1]), 0.0)

    def slope_at(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = special.expit(point @ design)
        return design @ (importance * (chances - members)) + penalty * point, chances

    point = np.zeros(len(design))
    slope, chances = slope_at(point)
    for _ in range(_MOST_STEPS):
        curvature = (design * (importance * chances * (1 - chances))) @ design.T + np.diag(penalty)
        step, steepness = np.linalg.solve(curvature, slope), slope @ slope
        if abs(step).max() < _SMALL_STEP:
            point -= step
            break
        slope, chances = slope_at(point - step)
        while slope @ slope > steepness:
            step /= 2
            slope, chances = slope_at(point - step)
        point -= step
    return point[:-1], point[-1]
