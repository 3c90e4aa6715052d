"""The test that tells an interaction from features whose effects add up.

Synergy alone cannot: a feature that cancels a marker's noise has it too.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from kofn.matrices.correlation import normal_scores, standardised
from kofn.targets.classes.logistic import least_deviance

# Enough to show a parity that is right 60% of the time. Sampling by class leaves odds ratios as they are.
_MOST_OF_A_CLASS = 1000


@dataclass
class AdditivityTest:
    """A likelihood-ratio test of a group's parity, in a logistic model with a curve for each member.

    Attributes:
        known: Samples x the covariates and cohorts, which are in the model too.
        strongest: The values of the most relevant feature. It gets a curve as well, or a pair could pass by
            standing in for it.
    """

    classes: np.ndarray
    known: np.ndarray
    strongest: np.ndarray
    independent_samples: float

    def bits_beyond(self, values: np.ndarray, sides: np.ndarray) -> float:
        """The statistic, as the information that would give it in a G-test of the independent samples.

        Several classes are compared two at a time, those that differ most first, and each at most once.

        Args:
            values: Members x samples.
            sides: The same, as whether each is above its median.
        """
        classes = self.classes[self._rows]
        values = np.vstack([self.strongest, values])[:, self._rows]
        signs = np.where(sides[:, self._rows], 1.0, -1.0)
        parity = signs.prod(axis=0)
        scores = normal_scores(values)
        terms = [values, scores, scores**2, signs]
        if len(signs) == 3:
            terms.append(parity * signs)  # The parity of each pair.
        terms.append(self.known[self._rows].T)
        inputs = math.sqrt(len(classes)) * standardised(np.vstack([*terms, parity])).T
        ranked = np.argsort(np.bincount(classes, parity) / np.bincount(classes), kind="stable")
        statistic = 0.0
        for low, high in zip(ranked[: len(ranked) // 2], ranked[::-1], strict=False):
            pair = (classes == low) | (classes == high)
            members = classes[pair] == high
            statistic += least_deviance(inputs[pair, :-1], members) - least_deviance(inputs[pair], members)
        return statistic / (2 * math.log(2) * max(len(classes), self.independent_samples))

    @functools.cached_property
    def _rows(self) -> np.ndarray:
        generator = np.random.default_rng(0)
        by_class = (np.flatnonzero(self.classes == label) for label in np.unique(self.classes))
        return np.concatenate([generator.permutation(rows)[:_MOST_OF_A_CLASS] for rows in by_class])
