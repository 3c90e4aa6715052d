"""What all methods of proof share: the best selections so far, and the shape of a search for better ones."""

import bisect
import math
from collections.abc import Iterable, Mapping
from typing import Protocol

import numpy as np

from kofn.model.problem import Problem
from kofn.model.terms import Terms
from kofn.runtime.threads import Deadline
from kofn.solvers.goal import Goal
from kofn.solvers.tables import ROUNDING, active_terms, tolerance

_SURE_SHARE = 0.99  # Of the step between energies. The rest is room for rounding.
_DECIMALS = 1e-4
_LAST_DIGITS = 4 * float(np.finfo(float).eps)


class Leaders:
    """The best feasible selections found, as many as the goal asks for. Energies lack the constant.

    Attributes:
        ranked: (energy, selection), best first.
        slack: By how much a selection must beat another to count as better, beyond its own last digits.
        enough: The energy that reaches the target.
    """

    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.problem = problem
        self.by_order = active_terms(problem)
        self.size = goal.pool
        self.ranked: list[tuple[float, tuple[int, ...]]] = []
        self.slack = max(tolerance(self.by_order, problem.k), _SURE_SHARE * _common_step(self.by_order))
        self._offset = problem.hamiltonian.offset
        self.enough = goal.enough - self._offset
        self._trace = goal.trace
        self._offered: set[tuple[int, ...]] = set()

    def has_seen(self, selected: Iterable[int]) -> bool:
        return tuple(sorted(selected)) in self._offered

    def offer(self, selected: Iterable[int]) -> None:
        """Keep the selection if it is new, feasible and good enough."""
        selection = tuple(sorted(selected))
        if selection in self._offered:
            return
        self._offered.add(selection)
        bits = np.zeros(self.problem.n, bool)
        bits[list(selection)] = True
        if not self.problem.allows(bits):
            return
        energy = sum(_energy(terms, bits) for terms in self.by_order.values())
        if energy < self.best:
            self._trace.record(self._offset + energy)
        bisect.insort(self.ranked, (energy, selection), key=lambda entry: entry[0])
        del self.ranked[self.size :]

    @property
    def best(self) -> float:
        return self.ranked[0][0] if self.ranked else math.inf

    @property
    def last(self) -> float:
        """The energy to beat for a place."""
        return self.ranked[-1][0] if self.is_full else math.inf

    @property
    def is_full(self) -> bool:
        return len(self.ranked) == self.size

    @property
    def has_enough(self) -> bool:
        return self.best <= self.enough

    @property
    def cutoff(self) -> float:
        """Selections from this energy up need not be looked at."""
        return self.below(self.last) if self.is_full else math.inf

    def below(self, energy: float) -> float:
        """The energy under which a selection counts as better than one at `energy`."""
        return energy - self.slack - ROUNDING * abs(energy)


class Proof(Protocol):
    """An exhaustive search, which offers what it finds to its `Leaders`, and can be paused.

    Attributes:
        name: The method, for `details`.
        work: The table entries visited so far, which is the same on any number of threads.
    """

    name: str
    work: float

    def run(self, budget: float, deadline: Deadline) -> None:
        """Go on for about `budget` more work, unless the search ends or reaches the target first."""

    @property
    def bound(self) -> float:
        """No selection that is still to be looked at has a lower energy. Infinite when none is left."""


def _energy(terms: Terms, bits: np.ndarray) -> float:
    present = np.flatnonzero(bits[terms.indices[:, 0]])
    for column in terms.indices.T[1:]:
        present = present[bits[column[present]]]
    return float(terms.coefficients[present].sum())


def _common_step(by_order: Mapping[int, Terms]) -> float:
    """A step that divides every energy and is far above their rounding, or else 0."""
    sizes = np.abs(np.concatenate([[], *(terms.coefficients for terms in by_order.values())]))
    if not len(sizes):
        return 0.0
    finest = 4 * ROUNDING * sizes.sum() / (1 - _SURE_SHARE)
    for unit in (1.0, _DECIMALS, float(sizes.min())):
        if unit > finest and _are_whole(sizes[:10] / unit) and _are_whole(sizes / unit):
            return unit * int(np.gcd.reduce(np.rint(sizes / unit).astype(np.int64)))
    return 0.0


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.abs(values - np.rint(values)) <= _LAST_DIGITS * values).all())
