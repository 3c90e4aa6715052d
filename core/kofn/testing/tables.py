"""The kit's tables: small, seeded, and each awkward in one way that real data is."""

from typing import NamedTuple

import numpy as np

MARKERS = (2, 5)


class Sample(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    k: int


def planted(samples: int = 300, features: int = 7, seed: int = 0) -> Sample:
    """Independent columns. The label follows the sum of the two `MARKERS`, and nothing else."""
    X = np.random.default_rng(seed).normal(size=(samples, features))
    return Sample(X, (X[:, MARKERS].sum(axis=1) > 0).astype(int), len(MARKERS))


def censored() -> Sample:
    """The risk follows the `MARKERS`. Column 0 sets how long a sample was followed, and nothing else."""
    X, _, k = planted(samples=600)
    lifetimes = np.random.default_rng(2).exponential(np.exp(-X[:, MARKERS].sum(axis=1)))
    followed = np.exp(2 * X[:, 0])
    y = np.rec.fromarrays(
        [lifetimes <= followed, np.minimum(lifetimes, followed)], [("event", bool), ("time", float)]
    )
    return Sample(X, y, k)


def _with_column(values: np.ndarray | float) -> Sample:
    sample = planted()
    sample.X[:, 0] = values
    return sample


_PLAIN = planted()
_SCORE = _PLAIN.X[:, MARKERS].sum(axis=1)
_GAPS = np.random.default_rng(1).random(_PLAIN.X.shape) < 0.1

TABLES = {
    "two classes": _PLAIN,
    "three classes": _PLAIN._replace(y=np.digitize(_SCORE, [-0.6, 0.6])),
    "a rare class": _PLAIN._replace(y=(np.sort(_SCORE)[-4] <= _SCORE).astype(int)),
    "a continuous target": _PLAIN._replace(y=_SCORE),
    "k = 1": _PLAIN._replace(k=1),
    "k = n - 1": _PLAIN._replace(k=6),
    "a constant column": _with_column(3.0),
    "a copied column": _with_column(_PLAIN.X[:, MARKERS[0]]),
    "a column that is the label": _with_column(_PLAIN.y),
    "missing cells": _PLAIN._replace(X=np.where(_GAPS, np.nan, _PLAIN.X)),
    "mixed units": _PLAIN._replace(X=_PLAIN.X * np.logspace(-6, 6, 7)),
    "more features than samples": planted(samples=10, features=12),
}
