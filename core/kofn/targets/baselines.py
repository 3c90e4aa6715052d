"""What studies with a likelihood of their own select with: its lasso, and a Cox model of each feature."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kofn.matrices.frames import dense
from kofn.targets.likelihood import Likelihood
from kofn.targets.survival.target import Survival

_CELLS_AT_ONCE = 1_000_000
# Shares of the penalty that lets the first feature in, as glmnet spaces them for wide tables.
PENALTY_SHARES = np.geomspace(1, 0.01, 100)[1:]
_MOST_ENTERING = 20
_MOST_STEPS = 50
# Of the penalty: how far a gradient may be from the lasso's optimality conditions.
_TOLERANCE = 1e-3


def univariate_cox(inputs: Any, target: Survival) -> Iterator[np.ndarray]:
    """The size of each column's score statistic, which ranks them as their p-values do."""
    width = max(1, _CELLS_AT_ONCE // inputs.shape[0])
    blocks = (dense(inputs[:, start : start + width]) for start in range(0, inputs.shape[1], width))
    yield abs(np.concatenate([target.likelihood.score_statistics(block) for block in blocks]))


def lasso_path(inputs: Any, target: Any) -> Iterator[np.ndarray]:
    """The coefficients at each of `PENALTY_SHARES`, from the strongest down."""
    likelihood = target.likelihood
    point = np.zeros(inputs.shape[1])
    pull = likelihood.residuals(np.zeros(inputs.shape[0])) @ inputs
    for penalty in abs(pull).max() * PENALTY_SHARES:
        for _ in range(_MOST_STEPS):
            excess = np.where(point == 0, abs(pull) - penalty, abs(pull - penalty * np.sign(point)))
            unsettled = np.flatnonzero(excess > _TOLERANCE * penalty + 1e-9)
            if not len(unsettled):
                break
            worst = unsettled[np.argsort(-excess[unsettled], kind="stable")[:_MOST_ENTERING]]
            moving = np.union1d(np.flatnonzero(point), worst)
            signs = np.sign(np.where(point == 0, pull, point)[moving])
            columns = dense(inputs[:, moving]) * signs
            sizes = _newton_step(columns, abs(point[moving]), penalty, likelihood)
            point[moving] = sizes * signs
            pull = likelihood.residuals(columns @ sizes) @ inputs
        yield point.copy()


def _newton_step(
    columns: np.ndarray, sizes: np.ndarray, penalty: float, likelihood: Likelihood
) -> np.ndarray:
    """With the signs fixed, the lasso's quadratic approximation is a non-negative least squares problem."""
    from scipy import linalg, optimize  # Predicting need not wait for them.

    scores = columns @ sizes
    hessian = likelihood.information(scores, columns)
    hessian += 1e-8 * (1 + hessian.trace()) * np.eye(len(sizes))  # Copies would make it singular.
    root = linalg.cholesky(hessian)
    linear = hessian @ sizes + likelihood.residuals(scores) @ columns - penalty
    step = optimize.nnls(root, linalg.solve_triangular(root, linear, trans="T"))[0] - sizes
    loss = likelihood.loss(scores)
    while abs(step).max() > 1e-9 and likelihood.loss(scores + columns @ step) + penalty * step.sum() > loss:
        step /= 2
    return sizes + step
