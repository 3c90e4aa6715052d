"""Logistic regression with balanced classes, as scikit-learn defines it.

An evaluation fits thousands of these to a few columns each, where scikit-learn spends ten times as long
on checks as Newton's method needs for the fit.
"""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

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
    weights = C / (2 * np.where(members, members.mean(), 1 - members.mean()))
    if sparse.issparse(inputs) or inputs.shape[1] > _MOST_NEWTON_COLUMNS:
        return _fit_wide(inputs, members, weights)
    design = np.vstack([inputs.T, np.ones(len(inputs))])
    penalty = np.append(np.ones(inputs.shape[1]), 0.0)

    def gradient_at(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = np.exp(-np.logaddexp(0, -point @ design))
        return design @ (weights * (probabilities - members)) + penalty * point, probabilities

    point = np.zeros(len(design))
    gradient, probabilities = gradient_at(point)
    for _ in range(_MOST_STEPS):
        hessian = (design * (weights * probabilities * (1 - probabilities))) @ design.T + np.diag(penalty)
        step, steepness = np.linalg.solve(hessian, gradient), gradient @ gradient
        if abs(step).max() < _SMALL_STEP:
            point -= step
            break
        gradient, probabilities = gradient_at(point - step)
        while gradient @ gradient > steepness:
            step /= 2
            gradient, probabilities = gradient_at(point - step)
        point -= step
    return point[:-1], point[-1]


def fit_intercept(margins: np.ndarray, members: np.ndarray) -> float:
    """For weights that are fixed: where the two sides, weighed alike, are missed by as much."""
    from scipy import optimize, special

    if members.all() or not members.any():
        return -NEVER if members.any() else NEVER

    def excess(intercept: float) -> float:
        probabilities = special.expit(margins + intercept)
        return probabilities[members].mean() + probabilities[~members].mean() - 1

    return optimize.brentq(excess, -margins.max() - 1, -margins.min() + 1)


def _fit_wide(inputs: Any, members: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = LogisticRegression(max_iter=500).fit(inputs, members, sample_weight=weights)
    return fitted.coef_[0], fitted.intercept_[0]
