"""Keep the heavy terms, and let a random few of the light ones stand for all of them."""

from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.sparsifier import Sparsifier
from kofn.model.terms import Terms
from kofn.sparsifiers.truncate import count_to_keep


class RandomTail(Sparsifier):
    """Keep the large spin terms, and raise a random few of the small ones to a threshold, without bias.

    A small coefficient c becomes sign(c) t with probability |c| / t, and else 0 (Q4Bio, section 3.2.1).
    """

    name = "random-tail"

    def __init__(
        self,
        keep: int | float | None = None,
        threshold: NonNegativeFloat | None = None,
        surrogates: NonNegativeInt | None = None,
    ) -> None:
        """
        Args:
            keep: Set t so that this share (a float) or count (an int) of the terms of order 2 and above
                is left, large and small together. Without a threshold it is 0.5 by default.
            threshold: t itself. With both options, the higher t holds.
            surrogates: The paper's recipe: `keep` counts only the largest terms, which stay as they are,
                and this many more stand for the rest.
        """
        self.keep = 0.5 if keep is None and threshold is None else keep
        self.threshold = threshold
        self.surrogates = surrogates
        count_to_keep(self.keep or 0, 0)

    def sparsify(self, problem: Problem, *, seed: int) -> Problem:
        by_order = problem.hamiltonian.arrays("spin")
        blocks = [terms for order, terms in by_order.items() if order < 2]
        thinned = [terms for order, terms in by_order.items() if order >= 2]
        weights = np.concatenate([np.empty(0), *(terms.coefficients for terms in thinned)])
        magnitudes = np.abs(weights)
        count = len(weights) if self.keep is None else count_to_keep(self.keep, len(weights))
        tail = np.ones(len(weights), bool)
        if self.surrogates is not None:
            tail[np.argsort(-magnitudes, kind="stable")[: count if self.keep else 0]] = False
            count = min(self.surrogates, int(tail.sum()))
        threshold = max(self.threshold or 0.0, _threshold_for(magnitudes[tail], count))
        tail &= magnitudes < threshold
        drawn = _draw(magnitudes[tail] / threshold, np.random.default_rng(seed))
        weights[tail] = np.where(drawn, np.copysign(threshold, weights[tail]), 0.0)
        for terms in thinned:
            own, weights = np.split(weights, [len(terms.coefficients)])
            blocks.append(Terms(terms.indices, own))
        return replace(problem, hamiltonian=Hamiltonian(problem.n, blocks, "spin"), hints={})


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
