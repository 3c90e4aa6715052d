"""The conditional likelihood of matched sets."""

from typing import NamedTuple

import numpy as np

from kofn.targets.likelihood import Likelihood, logistic

_MOST_HALVINGS = 60


class _Terms(NamedTuple):
    """The chance that a set has its number of cases, as a sum with a term for each root of unity.

    Attributes:
        log_odds: Each sample's, shifted so that its set expects about as many cases as it has.
        chances: For each set.
        shares: Sets x roots: each term's share of that chance.
        inclusions: Samples x roots: the chance that the sample is a case, within each term.
    """

    log_odds: np.ndarray
    chances: np.ndarray
    shares: np.ndarray
    inclusions: np.ndarray


class ConditionalLikelihood(Likelihood):
    """The chance that just these samples are the cases, given how many each set has (Breslow and Day 1980).

    With one case in each set, this is Cox's likelihood with a stratum for each. It stays exact for any number
    of cases, whose distribution is the Fourier transform of a product over the samples (Hong 2013).
    """

    def __init__(self, is_case: np.ndarray, sets: np.ndarray) -> None:
        is_mixed = in_mixed_set(is_case, sets)
        self._rows = np.flatnonzero(is_mixed)[np.argsort(sets[is_mixed], kind="stable")]
        self._is_case = is_case[self._rows]
        _, self._starts, self._sets, sizes = np.unique(
            sets[self._rows], return_index=True, return_inverse=True, return_counts=True
        )
        self._cases = np.bincount(self._sets, self._is_case)
        self._even_odds = np.log(self._cases / (sizes - self._cases))
        self.n_events = int(np.minimum(self._cases, sizes - self._cases).sum())
        # Counts that differ by the number of roots are confused, so it exceeds eight standard deviations.
        # It is odd, as the root -1 could make a factor zero.
        largest = sizes.max(initial=1)
        n_roots = int(min(largest, 12 + 4 * np.sqrt(largest))) | 1
        self._roots = np.exp(2j * np.pi * np.arange(n_roots) / n_roots)
        self._phases = self._roots ** -self._cases[:, None] / n_roots

    def loss(self, scores: np.ndarray) -> float:
        terms = self._terms(scores)
        misses = np.where(self._is_case, -terms.log_odds, terms.log_odds)
        return float(np.logaddexp(0, misses).sum() + np.log(terms.chances).sum())

    def residuals(self, scores: np.ndarray) -> np.ndarray:
        terms = self._terms(scores)
        residuals = np.zeros(len(scores))
        residuals[self._rows] = self._is_case - self._expected(terms, terms.inclusions)
        return residuals

    def information(self, scores: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Over the sets: the covariance of the sum of the cases' inputs."""
        terms = self._terms(scores)
        inputs = inputs[self._rows]
        information = (inputs.T * self._expected(terms, terms.inclusions * (1 - terms.inclusions))) @ inputs
        means = self._by_set(inputs * self._expected(terms, terms.inclusions)[:, None])
        for shares, inclusions in zip(terms.shares.T, terms.inclusions.T, strict=True):
            deviations = self._by_set(inputs * inclusions[:, None]) - means
            information += ((deviations.T * shares) @ deviations).real
        return information

    def _terms(self, scores: np.ndarray) -> _Terms:
        log_odds = self._shifted(scores[self._rows])
        if_case = np.outer(logistic(log_odds), self._roots)
        factors = logistic(-log_odds)[:, None] + if_case
        terms = np.multiply.reduceat(factors, self._starts) * self._phases
        chances = terms.sum(axis=1).real
        return _Terms(log_odds, chances, terms / chances[:, None], if_case / factors)

    def _shifted(self, scores: np.ndarray) -> np.ndarray:
        """Any shift of a set gives the same likelihood. This one, by bisection, keeps the sums exact."""
        low = np.minimum.reduceat(scores, self._starts) - self._even_odds
        high = np.maximum.reduceat(scores, self._starts) - self._even_odds
        for _ in range(_MOST_HALVINGS):
            middle = (low + high) / 2
            log_odds = scores - middle[self._sets]
            excess = self._by_set(logistic(log_odds)) - self._cases
            if (abs(excess) <= 0.5).all():
                break
            low = np.where(excess > 0.5, middle, low)
            high = np.where(excess < -0.5, middle, high)
        return log_odds

    def _expected(self, terms: _Terms, by_root: np.ndarray) -> np.ndarray:
        return (terms.shares[self._sets] * by_root).sum(axis=1).real

    def _by_set(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts)


def in_mixed_set(is_case: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Which samples have a set with both cases and controls. The other sets compare nothing."""
    cases = np.bincount(sets, is_case)
    return ((cases > 0) & (cases < np.bincount(sets)))[sets]
