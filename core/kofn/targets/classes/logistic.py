"""Logistic regression with balanced classes, as scikit-learn defines it.

An evaluation fits thousands of these to a few columns each, where scikit-learn spends ten times as long
on checks as Newton's method needs for the fit.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

# Below scikit-learn's 1, as a panel is fitted to the samples that chose it, which flatter it.
C = 0.3
# The margin of a class that a training set lacks.
NEVER = -1e6

_LEAST_LOGIT = -50.0  # One sample whose class was never learnt must not decide a slope.
# A Newton step costs the square of the columns, so wider tables go to scikit-learn's L-BFGS.
_MOST_NEWTON_COLUMNS = 64
_CELLS_AT_ONCE = 1 << 21  # Over the classes that are fitted together.
# Newton's error squares at each step, so about 1e-8 is left after one this small. Ten steps are usual.
_MOST_STEPS = 200
_SMALL_STEP = 1e-4


def fit_logistic(inputs: Any, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the intercepts that tell each class from the rest, for [class, sample] memberships."""
    weights = np.zeros((len(memberships), inputs.shape[1]))
    intercepts = np.full(len(memberships), NEVER)
    present = np.flatnonzero(memberships.any(axis=1))
    is_wide = sparse.issparse(inputs) or inputs.shape[1] > _MOST_NEWTON_COLUMNS
    fit = _fit_wide if is_wide else _fit_by_newton
    at_once = len(memberships) if is_wide else 1 + _CELLS_AT_ONCE // (1 + math.prod(inputs.shape))
    for start in range(0, len(present), at_once):
        classes = present[start : start + at_once]
        members = memberships[classes]
        shares = members.mean(axis=1, keepdims=True)
        sample_weights = C / (2 * np.where(members, shares, 1 - shares))
        weights[classes], intercepts[classes] = fit(inputs, members, sample_weights)
    return weights, intercepts


def least_deviance(inputs: np.ndarray, members: np.ndarray) -> float:
    """Of the unweighted model. It includes a faint ridge penalty, for sides that can be separated."""
    (weights,), (intercept,) = _fit_by_newton(inputs, members[None], len(members))
    margins = (inputs @ weights + intercept) * np.where(members, 1, -1)
    return float(2 * np.logaddexp(0, -margins).sum() + weights @ weights / len(members))


def _fit_by_newton(inputs: np.ndarray, members: np.ndarray, weights: Any) -> tuple[np.ndarray, np.ndarray]:
    """A model for each row of `members`. They take their steps together, which spares a call for each."""
    design = np.vstack([inputs.T, np.ones(len(inputs))])
    penalty = np.append(np.ones(inputs.shape[1]), 0.0)

    def gradients_at(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = (1 + np.tanh(points @ design / 2)) / 2
        return (weights * (probabilities - members)) @ design.T + penalty * points, probabilities

    information = _weighted_products(design, len(members))
    points = np.zeros((len(members), len(design)))
    gradients, probabilities = gradients_at(points)
    for _ in range(_MOST_STEPS):
        curvatures = weights * probabilities * (1 - probabilities)
        hessians = information(curvatures) + np.diag(penalty)
        steps = np.linalg.solve(hessians, gradients[..., None])[..., 0]
        is_moving = abs(steps).max(axis=1) >= _SMALL_STEP
        if not is_moving.any():
            points -= steps
            break
        steepness = np.square(gradients).sum(axis=1)
        while True:
            gradients, probabilities = gradients_at(points - steps)
            overshoots = is_moving & (np.square(gradients).sum(axis=1) > steepness)
            if not overshoots.any():
                break
            steps[overshoots] /= 2
        points -= steps
    return points[:, :-1], points[:, -1]


def _weighted_products(design: np.ndarray, n_models: int) -> Callable[[np.ndarray], np.ndarray]:
    """From [model, sample] weights to each model's weighted sums of products of the rows of `design`."""
    if 2 * n_models < len(design):
        return lambda weights: (design * weights[:, None]) @ design.T
    # Many models share the products, and then need one multiplication of matrices between them.
    first, second = np.triu_indices(len(design))
    products = design[first] * design[second]
    places = np.empty((len(design), len(design)), int)
    places[first, second] = places[second, first] = np.arange(len(first))
    return lambda weights: (weights @ products.T)[:, places]


def fit_intercept(margins: np.ndarray, members: np.ndarray) -> float:
    """For weights that are fixed: where the two sides, weighed alike, are missed by as much."""
    from scipy import optimize, special

    if members.all() or not members.any():
        return -NEVER if members.any() else NEVER

    def excess(intercept: float) -> float:
        probabilities = special.expit(margins + intercept)
        return probabilities[members].mean() + probabilities[~members].mean() - 1

    return optimize.brentq(excess, -margins.max() - 1, -margins.min() + 1)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def steady_slope(logits: np.ndarray, truth: np.ndarray) -> float:
    """The calibration slope, also where the logits all but separate the classes.

    Maximum likelihood then runs to infinity, and Platt's smoothing falls far short. Between those two, the
    slope is that of normal scores: the gap between the classes over the variance within them. With many
    errors to learn from, the two agree and leave no room.
    """
    least = calibration_slope(logits, truth, is_smoothed=True)[0]
    present, places = np.unique(truth, return_inverse=True)
    centred = logits[:, present] - logits[:, present].mean(axis=1, keepdims=True)
    means = np.array([centred[places == place].mean(axis=0) for place in range(len(present))])
    variance = np.square(centred - means[places]).sum() / max(1, len(truth) - len(present))
    if least <= 0 or np.trace(means) <= least * variance:
        return least
    most = calibration_slope(logits, truth)[0]
    return most if np.trace(means) >= most * variance else float(np.trace(means) / variance)


def calibration_slope(
    logits: np.ndarray, truth: np.ndarray, is_smoothed: bool = False
) -> tuple[float, float]:
    """Cox's (1958) slope of the outcomes on the stated log odds, beside intercepts, and its standard error.

    Smoothing counts one more sample of each class as wrongly labelled, as Platt (1999) does. That keeps the
    slope finite where the logits separate the classes.
    """
    present, truth, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    logits = logits[:, present]
    logits = (logits - logits.max(axis=1, keepdims=True)).clip(min=_LEAST_LOGIT)
    slips = 1 / (sizes[truth, None] + 2) if is_smoothed else 0.0
    outcomes = np.where(truth[:, None] == np.arange(len(sizes)), 1 - slips, slips / (len(sizes) - 1))

    def loss_at(point: np.ndarray) -> float:
        return -np.sum(outcomes * np.log(softmax(point[0] * logits + point[1:]).clip(min=1e-300)))

    point = np.append(0.0, np.log(sizes))  # The slope, and then the intercepts.
    for _ in range(_MOST_STEPS):
        stated = softmax(point[0] * logits + point[1:])
        centred = logits - (stated * logits).sum(axis=1, keepdims=True)
        gradient = np.append(np.sum((stated - outcomes) * logits), (stated - outcomes).sum(axis=0))
        hessian = np.diag(np.append(np.sum(stated * centred**2), stated.sum(axis=0)))
        hessian[1:, 1:] -= stated.T @ stated
        hessian[0, 1:] = hessian[1:, 0] = (stated * centred).sum(axis=0)
        # Only differences of intercepts count, so the Hessian itself is singular.
        covariance = np.linalg.inv(hessian + 1e-8 * np.eye(len(point)))
        step = covariance @ gradient
        loss = loss_at(point)
        while abs(step).max() >= _SMALL_STEP and loss_at(point - step) > loss:
            step /= 2
        point -= step
        if abs(step).max() < _SMALL_STEP:
            break
    return float(point[0]), float(np.sqrt(covariance[0, 0]))


def _fit_wide(inputs: Any, members: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if not sparse.issparse(inputs) and len(members) > 1 and inputs.shape[1] > len(inputs):
        # A ridge's weights lie in the span of the samples, so each class is fitted on that narrower basis.
        variances, axes = np.linalg.eigh(inputs @ inputs.T)
        lengths = np.sqrt(variances.clip(min=1e-9))
        turned, intercepts = _fit_wide(axes * lengths, members, weights)
        return turned / lengths @ axes.T @ inputs, intercepts
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fits = [
            LogisticRegression(max_iter=500).fit(inputs, labels, sample_weight=sample_weights)
            for labels, sample_weights in zip(members, weights, strict=True)
        ]
    return np.vstack([fit.coef_ for fit in fits]), np.hstack([fit.intercept_ for fit in fits])
