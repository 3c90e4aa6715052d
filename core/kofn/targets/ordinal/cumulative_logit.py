"""The likelihood of the proportional odds model."""

import numpy as np

from kofn.targets.likelihood import Likelihood, logistic, newton

# It keeps the thresholds' Hessian invertible where the scores separate the levels.
_TRACE = 1e-12


class CumulativeLogit(Likelihood):
    """P(a level above j) = logistic(score - threshold j), after McCullagh (1980).

    The thresholds are always those that suit the scores best, so that only the scores are left to fit. The
    chance of a level is that of being under the threshold above it, times that of being over the one below,
    times 1 - exp(-the gap between the two).
    """

    def __init__(self, levels: np.ndarray) -> None:
        _, levels, sizes = np.unique(levels, return_inverse=True, return_counts=True)
        places = np.arange(len(sizes) - 1)
        # Samples x thresholds: 1 for the one just above the sample's level, and -1 for the one just below.
        self._sides = (levels[:, None] == places) * 1.0 - (levels[:, None] == places + 1)
        self._is_beside = self._sides != 0
        self._inner_sizes = sizes[1:-1]
        self._differences = np.diff(np.eye(len(places)), axis=0)
        below = sizes.cumsum()[:-1]
        self._null_thresholds = np.log(below / (len(levels) - below))
        self._last = (b"", self._null_thresholds)
        self.n_events = int(len(levels) - sizes.max())

    def thresholds(self, scores: np.ndarray) -> np.ndarray:
        """The last are kept, as a step of a fit asks for the loss, the gradient and the Hessian in turn."""
        known, thresholds = self._last
        if known == scores.tobytes():
            return thresholds

        def step_at(point: np.ndarray) -> np.ndarray:
            misses = self._misses(scores, point)
            gaps = np.diff(point)
            of_gaps = self._inner_sizes * np.exp(-gaps) / np.expm1(-gaps)
            gradient = of_gaps @ self._differences - (self._sides * misses).sum(axis=0)
            return np.linalg.solve(self._hessian(misses, point), gradient)

        start = scores.mean() + self._null_thresholds * np.sqrt(1 + 3 * scores.var() / np.pi**2)
        thresholds = newton(lambda point: self._loss(scores, point), step_at, start)
        self._last = (scores.tobytes(), thresholds)
        return thresholds

    def loss(self, scores: np.ndarray) -> float:
        return self._loss(scores, self.thresholds(scores))

    def residuals(self, scores: np.ndarray) -> np.ndarray:
        return -(self._sides * self._misses(scores, self.thresholds(scores))).sum(axis=1)

    def information(self, scores: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        thresholds = self.thresholds(scores)
        misses = self._misses(scores, thresholds)
        curvatures = misses * (1 - misses)
        with_thresholds = curvatures.T @ inputs
        spent = with_thresholds.T @ np.linalg.solve(self._hessian(misses, thresholds), with_thresholds)
        return (inputs.T * curvatures.sum(axis=1)) @ inputs - spent

    def _loss(self, scores: np.ndarray, thresholds: np.ndarray) -> float:
        gaps = np.diff(thresholds)
        if (gaps <= 0).any():
            return np.inf
        of_sides = np.logaddexp(0, (self._sides * (scores[:, None] - thresholds))[self._is_beside]).sum()
        return float(of_sides - self._inner_sizes @ np.log(-np.expm1(-gaps)))

    def _misses(self, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Samples x thresholds: the chance of the wrong side of those beside the sample's level."""
        return self._is_beside * logistic(self._sides * (scores[:, None] - thresholds))

    def _hessian(self, misses: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Of the loss, in the thresholds."""
        gaps = np.diff(thresholds)
        of_gaps = self._inner_sizes * np.exp(-gaps) / np.expm1(-gaps) ** 2
        of_sides = (misses * (1 - misses)).sum(axis=0) + _TRACE
        return np.diag(of_sides) + (self._differences.T * of_gaps) @ self._differences
