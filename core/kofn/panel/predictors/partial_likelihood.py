"""The coefficients that maximise Cox's partial likelihood, under a ridge penalty."""

from typing import Any

import numpy as np
from scipy import sparse

from kofn.targets.risk_sets import RiskSets

_MOST_NEWTON_COLUMNS = 200
_MOST_STEPS = 50
_SMALL_STEP = 1e-6


def fit_cox(inputs: Any, risk_sets: RiskSets, penalty: float | np.ndarray) -> np.ndarray:
    """Minimise the negative log partial likelihood plus half of `penalty` times each squared coefficient."""
    penalties = np.broadcast_to(penalty, inputs.shape[1])

    def loss_at(point: np.ndarray) -> float:
        return risk_sets.loss(inputs @ point) + penalties @ point**2 / 2

    def gradient_at(point: np.ndarray) -> np.ndarray:
        return penalties * point - risk_sets.residuals(inputs @ point) @ inputs

    point = np.zeros(inputs.shape[1])
    if sparse.issparse(inputs) or len(point) > _MOST_NEWTON_COLUMNS:
        from scipy.optimize import minimize  # Scoring need not wait for it.

        return minimize(loss_at, point, jac=gradient_at, method="L-BFGS-B", options={"ftol": 1e-12}).x
    loss = loss_at(point)
    for _ in range(_MOST_STEPS):
        hessian = risk_sets.information(inputs @ point, inputs) + np.diag(penalties)
        step = np.linalg.solve(hessian, gradient_at(point))
        while abs(step).max() > _SMALL_STEP and not (trial := loss_at(point - step)) <= loss:
            step /= 2
        point -= step
        if abs(step).max() <= _SMALL_STEP:
            break
        loss = trial
    return point
