"""Greedy filters on binned information, for screening and as baselines."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kofn.information.binned import BinnedInformation

# Scores every column, given the columns picked so far.
Criterion = Callable[[Sequence[int]], np.ndarray]


class Criteria:
    """The filters' criteria, which share what they count."""

    def __init__(self, information: BinnedInformation) -> None:
        self._relevance = information.relevance
        self._against = functools.cache(information.against)

    def relevance(self, picks: Sequence[int]) -> np.ndarray:
        return self._relevance

    def redundancy(self, picks: Sequence[int]) -> np.ndarray:
        """The mean information shared with the picks."""
        shared = sum((self._against(pick)[0] for pick in picks), np.zeros(len(self._relevance)))
        return shared / max(1, len(picks))

    def mrmr(self, picks: Sequence[int]) -> np.ndarray:
        return self._relevance - self.redundancy(picks)

    def jmi(self, picks: Sequence[int]) -> np.ndarray:
        return np.sum([self._against(pick)[1] for pick in picks], axis=0) if picks else self._relevance


def greedy(
    criterion: Criterion, order: np.ndarray, given: Sequence[int], accept: Callable[[int], bool] | None = None
) -> Iterator[int]:
    """Pick from `order`, which breaks ties, the best column at each step, after those `given`.

    A column that `accept` refuses is passed over for good, and so is one that scores -inf.
    """
    picks, rest = list(given), order
    while len(rest):
        scores = criterion(picks)[rest].astype(float)
        while True:
            best = int(scores.argmax())
            if scores[best] == -np.inf:
                return
            scores[best] = -np.inf
            if accept is None or accept(int(rest[best])):
                break
        picks.append(int(rest[best]))
        rest = rest[scores > -np.inf]
        yield picks[-1]
