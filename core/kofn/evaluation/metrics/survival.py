"""Harrell's C, and Kaplan and Meier's curve."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kofn.errors import InputError
from kofn.evaluation.scores import Estimate, Scorer
from kofn.panel.predictors.cox import FIT, RISK
from kofn.runtime.kernels import kernel
from kofn.targets.survival import Survival

Z_95 = float(ndtri(0.975))
# By chance alone, C varies as a proportion of three trials for each event does, or more.
_TRIALS_PER_EVENT = 3
_TIED_DECIMALS = 9


class SurvivalScorer(Scorer):
    """Only samples that one fitted model scored are compared.

    A fold that holds out the worst outcomes trains on better ones, and each fold's scores have their own
    spread, so pairs across folds would measure the folds and not the panel.
    """

    target: Survival

    @property
    def chance(self) -> dict[str, float]:
        return {"c_index": 0.5}

    def _metric(self, name: str, run: np.ndarray) -> np.ndarray:
        time, event = self.target.time, self.target.event
        ordered, comparable = np.zeros((2, len(self._weights)))
        for fit in np.unique(run[:, FIT]):
            rows = np.flatnonzero(run[:, FIT] == fit)
            rows = rows[np.lexsort((event[rows], -time[rows]))]
            ranks = np.unique(run[rows, RISK].round(_TIED_DECIMALS), return_inverse=True)[1]
            weights = np.ascontiguousarray(self._weights.T[rows])
            _add_pairs(time[rows], event[rows], ranks, weights, ordered, comparable)
        if not comparable[0]:
            raise InputError(
                "Harrell's C needs an event and a sample that was followed beyond it, tested together, and "
                f"there is no such pair among {len(time):,} samples with {event.sum():,} events."
            )
        return ordered / comparable

    def _estimate(self, name: str, drawn: np.ndarray) -> Estimate:
        return self._proportion(drawn, _TRIALS_PER_EVENT * self.target.event.sum())


@kernel
def _add_pairs(
    time: np.ndarray,
    event: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    ordered: np.ndarray,
    comparable: np.ndarray,
) -> None:
    """Weigh each event against those who outlasted it, under each column of weights.

    Samples come latest first, and at one time the censored first. A Fenwick tree sums the weights of those
    passed so far by the rank of their risk, which takes n log n steps in place of one for each pair.
    """
    n, draws = weights.shape
    tree, at_rank, total = np.zeros((n + 1, draws)), np.zeros((n, draws)), np.zeros(draws)
    passed = 0
    for sample in range(n):
        if not event[sample]:
            continue
        while not event[passed] or time[passed] > time[sample]:
            for draw in range(draws):
                total[draw] += weights[passed, draw]
                at_rank[ranks[passed], draw] += weights[passed, draw]
            node = ranks[passed] + 1
            while node <= n:
                for draw in range(draws):
                    tree[node, draw] += weights[passed, draw]
                node += node & -node
            passed += 1
        for draw in range(draws):
            comparable[draw] += weights[sample, draw] * total[draw]
            ordered[draw] += weights[sample, draw] * at_rank[ranks[sample], draw] / 2
        node = ranks[sample]
        while node > 0:
            for draw in range(draws):
                ordered[draw] += weights[sample, draw] * tree[node, draw]
            node -= node & -node


@dataclass(frozen=True)
class SurvivalCurve:
    """A step function that starts at time 0, with its 95% band (Greenwood's variance, on the log-log scale)."""

    times: np.ndarray
    survival: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def step_at(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.times, times, "right") - 1

    @property
    def median(self) -> float | None:
        """None if over half are still free of the event when follow-up ends."""
        reached = self.times[self.survival <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else None


def kaplan_meier(target: Survival) -> SurvivalCurve:
    times, events = np.unique(target.time[target.event], return_counts=True)
    followed = at_risk(target, times)
    survival = np.cumprod(1 - events / followed)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.sqrt(np.cumsum(events / (followed * (followed - events)))) / -np.log(survival)
        low, high = np.nan_to_num(survival ** np.exp(np.outer([Z_95, -Z_95], errors)))
    return SurvivalCurve(np.append(0, times), *(np.append(1, each) for each in (survival, low, high)))


def at_risk(target: Survival, times: np.ndarray) -> np.ndarray:
    """How many samples are followed to each of these times, or beyond."""
    return len(target) - np.searchsorted(np.sort(target.time), times)
