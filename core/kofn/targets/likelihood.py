"""A model's likelihood in the samples' scores, and its maximum under a ridge penalty."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

# It keeps a slope finite where the held-out scores order the outcomes perfectly.
SLOPE_PENALTY = 0.1

_MOST_NEWTON_COLUMNS = 200
_MOST_STEPS = 50
_SMALL_STEP = 1e-6


class Likelihood(ABC):
    """Of scores that are linear in some inputs. It has no intercept: a common shift changes nothing.

    Attributes:
        n_events: The outcomes that tell something. Without a penalty, a model needs fewer columns.
    """

    n_events: int

    @abstractmethod
    def loss(self, scores: np.ndarray) -> float:
        """The negative log likelihood."""

    @abstractmethod
    def residuals(self, scores: np.ndarray) -> np.ndarray:
        """Outcomes less those expected: the gradient of the log likelihood in `scores`."""

    @abstractmethod
    def information(self, scores: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """The Hessian of `loss` in the coefficients of the columns of `inputs`."""

    def gradient_by_sample(self, scores: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Samples x centred columns: each sample's part in the gradient in the coefficients."""
        return inputs * self.residuals(scores)[:, None]


def fit_ridge(inputs: Any, likelihood: Likelihood, penalty: float | np.ndarray) -> np.ndarray:
    """Minimise the negative log likelihood plus half of `penalty` times each squared coefficient."""
    penalties = np.broadcast_to(penalty, inputs.shape[1])

    def loss_of(point: np.ndarray, scores: np.ndarray) -> float:
        return likelihood.loss(scores) + penalties @ point**2 / 2

    def gradient_of(point: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return penalties * point - likelihood.residuals(scores) @ inputs

    def loss_and_gradient_at(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = inputs @ point
        return loss_of(point, scores), gradient_of(point, scores)

    def step_at(point: np.ndarray) -> np.ndarray:
        scores = inputs @ point
        hessian = likelihood.information(scores, inputs) + np.diag(penalties)
        return np.linalg.solve(hessian, gradient_of(point, scores))

    start = np.zeros(inputs.shape[1])
    if sparse.issparse(inputs) or len(start) > _MOST_NEWTON_COLUMNS:
        from scipy.optimize import minimize  # Scoring need not wait for it.

        return minimize(loss_and_gradient_at, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12}).x
    return newton(lambda point: loss_of(point, inputs @ point), step_at, start)


def newton(
    loss_at: Callable[[np.ndarray], float], step_at: Callable[[np.ndarray], np.ndarray], point: np.ndarray
) -> np.ndarray:
    """The minimum of a convex loss, from `point`. A step that does not lower the loss is halved."""
    loss = loss_at(point)
    for _ in range(_MOST_STEPS):
        step = step_at(point)
        while abs(step).max() > _SMALL_STEP and not (trial := loss_at(point - step)) <= loss:
            step /= 2
        point = point - step
        if not abs(step).max() > _SMALL_STEP:
            break
        loss = trial
    return point


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))
