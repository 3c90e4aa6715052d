"""Keep the heavy terms, and let a random few of the light ones stand for all of them."""

import numpy as np
from pydantic import NonNegativeFloat

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier
from kofn.model.terms import Terms
from kofn.sparsifiers.truncate import count_to_keep


class RandomTail(Sparsifier):
    """Keep the large spin terms, and raise a random few of the small ones to a threshold, without bias.

    A coefficient c below the threshold t becomes sign(c) t with probability |c| / t, and else 0.
    """

    name = "random-tail"

    def __init__(self, keep: int | float | None = None, threshold: NonNegativeFloat | None = None) -> None:
        """
        Args:
            keep: Set t so that this share (a float) or count (an int) of the terms of order 2 and above
                is left, large and small together. With neither option it is 0.5.
            threshold: t itself. With both options, the higher t holds.
        """
        self.keep = 0.5 if keep is None and threshold is None else keep
        self.threshold = threshold
        count_to_keep(self.keep or 0, 0)

    def sparsify(self, problem: Problem, *, seed: int) -> Problem:
        by_order = problem.hamiltonian.arrays("spin")
        blocks = [terms for order, terms in by_order.items() if order < 2]
        thinned = [terms for order, terms in by_order.items() if order >= 2]
        magnitudes = np.concatenate([np.empty(0), *(np.abs(terms.coefficients) for terms in thinned)])
        threshold = self.threshold or 0.0
        if self.keep is not None:
            threshold = max(threshold, _threshold_for(magnitudes, count_to_keep(self.keep, len(magnitudes))))
        kept = magnitudes >= threshold
        tail = ~kept
        kept[tail] = _draw(magnitudes[tail] / threshold, np.random.default_rng(seed))
        for terms in thinned:
            own, kept = np.split(kept, [len(terms.coefficients)])
            indices, coefficients = terms.where(own)
            blocks.append(Terms(indices, np.copysign(np.abs(coefficients).clip(min=threshold), coefficients)))
        return Problem(Hamiltonian(problem.n, blocks, "spin"), problem.k)


def _threshold_for(magnitudes: np.ndarray, count: int) -> float:
    """The t at which the chances min(1, |c| / t) add up to `count`."""
    if count == len(magnitudes):
        return 0.0
    if count == 0:
        return np.inf
    ascending = np.sort(magnitudes)
    # Entry j keeps the j largest whole, and shares the other places among the rest.
    shared = np.cumsum(ascending)[::-1][:count] / (count - np.arange(count))
    return float(shared[np.argmax(ascending[::-1][:count] <= shared)])


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Systematic sampling: each entry has its own chance, and the number drawn is their sum, rounded."""
    order = rng.permutation(len(chances))
    drawn = np.empty(len(chances), bool)
    drawn[order] = np.diff(np.floor(rng.random() + np.cumsum(chances[order])), prepend=0) > 0
    return drawn
