"""The masks that need no solver."""

import math
import warnings

import numpy as np

from kofn.images.pool import RIDGE, PixelPool
from kofn.images.solving import PickedPixels

# The lasso's path also takes steps that drop a variable.
_PATH_STEPS_PER_VALUE = 3
_LEAST_SCATTER = 1e-12


def random_pixels(pool: PixelPool, k: int, seed: int) -> PickedPixels:
    return np.random.default_rng(seed).choice(len(pool), k, replace=False), {}


def greedy_pixels(pool: PixelPool, k: int, seed: int) -> PickedPixels:
    return pool.moments.greedy(k), {}


def grid_pixels(pool: PixelPool, k: int, seed: int) -> PickedPixels:
    """The centres of k equal cells. One that is not in the pool moves to the nearest free pixel that is."""
    height, width, _ = pool.images.shape
    n_rows = min(max(round(math.sqrt(k * height / width)), math.ceil(k / width)), k, height)
    per_row = np.diff((np.arange(n_rows + 1) * k + n_rows // 2) // n_rows)
    centres = [
        ((2 * row + 1) * height // (2 * n_rows), (2 * column + 1) * width // (2 * count))
        for row, count in enumerate(per_row)
        for column in range(count)
    ]
    distances = np.linalg.norm(np.array(centres)[:, None] - pool.positions, axis=2)
    chosen = []
    for centre in np.argsort(distances.min(axis=1), kind="stable"):
        chosen.append(distances[centre].argmin())
        distances[:, chosen[-1]] = np.inf
    return np.array(chosen), {}


def lasso_pixels(pool: PixelPool, k: int, seed: int) -> PickedPixels:
    """The first k pixels to get a coefficient as the penalty falls, in a lasso for each class or label."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path_gram

    scatter = pool.moments.covariance - RIDGE * np.eye(len(pool.mean))
    # One channel of a pixel that varies may be constant.
    spread = np.sqrt(np.maximum(scatter.diagonal(), _LEAST_SCATTER))
    correlations = scatter / np.outer(spread, spread)
    with_targets = pool.class_products / spread[:, None] / np.linalg.norm(pool.classes, axis=0)
    entry_penalty = np.zeros(len(spread))
    for with_target in with_targets.T:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            penalties, _, path = lars_path_gram(
                with_target,
                correlations,
                n_samples=1,
                method="lasso",
                max_iter=_PATH_STEPS_PER_VALUE * k * pool.images.channels,
            )
        entry_penalty = np.maximum(
            entry_penalty, ((path[:, 1:] != 0) * penalties[:-1]).max(axis=1, initial=0)
        )
    # If the paths end early, the correlation with a target ranks the rest.
    keys = [key.reshape(len(pool), -1).max(axis=1) for key in (np.abs(with_targets), entry_penalty)]
    return np.lexsort([-key for key in keys])[:k], {}
