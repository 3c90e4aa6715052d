"""The ways to anneal a problem: many reads side by side, or one walk, with or without constraints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kofn.model.centring import active_terms
from kofn.model.problem import Problem
from kofn.model.scales import finest_scale
from kofn.solvers.ejection import ConstrainedWalks, chain_work
from kofn.solvers.goal import Goal
from kofn.solvers.metropolis import MAX_LINKS, count_links, links_of, walk
from kofn.solvers.replicas import LANES, Replicas, thresholds
from kofn.solvers.schedules import cooling
from kofn.solvers.tables import MAX_SEARCH_VARIABLES, linear_vector

_QUENCH_SWEEPS = 12
_PROBED_MOVES = 4096
_PROBES = 8
_FEWEST_MOVES = 5  # In the hottest sweep.
_UPDATES_PER_CALL = 1_000_000  # Some milliseconds between looks at the clock.
_MOST_NEIGHBOURS = 50  # On average. Beyond that, summing them anew for every proposal costs too much.
_SINGLE_PRECISION_SPREAD = 1e4


class Batch(NamedTuple):
    """What one batch of reads found.

    Attributes:
        candidates: From the best bits so far, if any, to rows of bits that may be better.
        energies: Those of the reads. None for a single read, whose answer is its best candidate.
    """

    candidates: Callable[[np.ndarray | None], np.ndarray]
    energies: np.ndarray | None = None


class Annealer(ABC):
    """
    Attributes:
        reads: How many one batch takes.
        sweep_work: What one sweep of a batch costs, in table entries of about a third of a nanosecond.
        acceptances: The shares of uphill moves to accept at first and at last. Batches take these in turn.
        costs: What some moves cost at a local minimum.
    """

    reads: int
    sweep_work: float
    acceptances: Sequence[tuple[float, float]]
    costs: np.ndarray

    def schedules(self, sweeps: int, from_start: bool) -> list[np.ndarray]:
        """From a given start each begins halfway down, so as not to melt that."""
        return [
            cooling(self.costs, math.sqrt(first * last) if from_start else first, last, sweeps)
            for first, last in self.acceptances
        ]

    @abstractmethod
    def run(self, temperatures: np.ndarray, goal: Goal, stop: np.ndarray, seed: int) -> Batch:
        """Anneal one batch. Once `stop` is raised, it quenches and returns."""


def annealers_for(problem: Problem) -> list[type["SideBySide"] | type["OneWalk"]]:
    """Those that can take the problem, the better first."""
    if count_links(active_terms(problem), problem.n) > MAX_LINKS:
        return []
    if problem.constraints:
        return [ConstrainedWalk] if problem.n <= MAX_SEARCH_VARIABLES else []
    return list(dict.fromkeys([annealer_for(problem), OneWalk]))


def annealer_for(problem: Problem) -> type["SideBySide"] | type["OneWalk"]:
    hamiltonian = problem.hamiltonian
    if problem.constraints:
        return ConstrainedWalk
    if problem.k is not None or hamiltonian.order != 2:
        return OneWalk
    by_order = hamiltonian.arrays(hamiltonian.form)
    largest = max(np.abs(terms.coefficients).max() for order, terms in by_order.items() if order)
    is_sparse = 2 * len(by_order[2].indices) <= _MOST_NEIGHBOURS * problem.n
    return (
        SideBySide
        if is_sparse and largest <= _SINGLE_PRECISION_SPREAD * finest_scale(hamiltonian)
        else OneWalk
    )


class SideBySide(Annealer):
    """For a sparse quadratic problem without k."""

    reads = LANES
    acceptances = ((0.2, 1e-3),)

    def __init__(self, problem: Problem, seed: int) -> None:
        self._hamiltonian, n = problem.hamiltonian, problem.n
        by_order = problem.hamiltonian.arrays("spin")
        pairs, couplings = by_order[2]
        unit = np.abs(couplings).max()  # Single precision has a narrow range too.
        self._model = linear_vector(by_order, n) / unit, pairs, couplings / unit
        self._unit = float(unit)
        self.sweep_work = 20 * n + 10 * len(pairs)
        probe = Replicas(*self._model, np.random.default_rng(seed))
        probe.sweep(np.full(_QUENCH_SWEEPS, np.inf))
        costs = []
        for spins in probe.spins.T[: 1 + _PROBED_MOVES // n]:
            pulls = np.bincount(pairs.ravel(), (couplings[:, None] * spins[pairs[:, ::-1]]).ravel(), n)
            costs.append(-2 * spins * (unit * self._model[0] + pulls))
        self.costs = np.concatenate(costs)

    def run(self, temperatures: np.ndarray, goal: Goal, stop: np.ndarray, seed: int) -> Batch:
        replicas = Replicas(*self._model, np.random.default_rng(seed))
        if goal.start is not None:
            replicas.spins[:] = 1
            replicas.spins[goal.start] = -1
        calls = 1 + int(len(temperatures) * self.sweep_work / 50) // _UPDATES_PER_CALL
        for stretch in np.array_split(self._unit / temperatures, calls):
            if stop[0]:
                break
            replicas.sweep(stretch)
        # Not quite zero temperature, so that moves which cost nothing are still made.
        replicas.sweep(np.full(_QUENCH_SWEEPS, 1e9))
        energies = self._hamiltonian.energy(replicas.spins.T < 0)
        merged = replicas.improved(replicas.spins[:, energies.argmin()]) < 0

        def candidates(best: np.ndarray | None) -> np.ndarray:
            found = [merged]
            if best is not None:
                found.append(replicas.improved(1.0 - 2.0 * best) < 0)
            if goal.pool > 1:
                found.extend(replicas.spins.T < 0)
            return np.array(found)

        return Batch(candidates, energies)


class OneWalk(Annealer):
    """For any problem without constraints."""

    reads = 1

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._offset, n = problem, problem.hamiltonian.offset, problem.n
        by_order = active_terms(problem)
        # A spin glass freezes early, and a problem of penalties, such as an independent set, late.
        self.acceptances = [(max(first, min(0.3, _FEWEST_MOVES / n)), 1e-4) for first in (0.2, 0.02)]
        self._linear, self._links = linear_vector(by_order, n), links_of(by_order, n)
        # An entry of a higher order costs far more than one of a pair, since its partner's slope waits on it.
        listed = self._links.weights.size * (1 + 8 * self._links.rest.shape[1]) / n
        flip_work = len(self._links.matrix) / 3 + 2 * listed
        proposal_work = 1.5 if problem.k is None else 12 + 3 * listed / n + (20 if listed else 0)
        self.sweep_work = n * (proposal_work + flip_work * (0.02 if problem.k is None else 0.04))
        # Any one of the k (n - k) swaps comes up only once in about k sweeps.
        quench = np.zeros(_QUENCH_SWEEPS + min(2 * (problem.k or 0), 200))
        probes = np.empty((min(_PROBES, 1 + _PROBED_MOVES // n), n))
        for number, costs in enumerate(probes):
            self._walk(quench, Goal(), np.zeros(1, np.uint8), seed + number, costs)
        self.costs = probes.ravel()

    def run(self, temperatures: np.ndarray, goal: Goal, stop: np.ndarray, seed: int) -> Batch:
        quenched = np.r_[temperatures, np.zeros(_QUENCH_SWEEPS + len(temperatures) // 50)]
        bits = self._walk(quenched, goal, stop, seed, np.empty(self._problem.n))
        return Batch(lambda best: bits)

    def _walk(
        self, temperatures: np.ndarray, goal: Goal, stop: np.ndarray, seed: int, costs: np.ndarray
    ) -> np.ndarray:
        n, k, rng = self._problem.n, self._problem.k, np.random.default_rng(seed)
        members = rng.permutation(n).astype(np.uint32)
        count = int(rng.binomial(n, 0.5)) if k is None else k
        if goal.start is not None:
            members, count = (
                members[np.argsort(~np.isin(members, goal.start), kind="stable")],
                len(goal.start),
            )
        bits = walk(
            self._linear, self._links, members, count, k is not None, temperatures, thresholds(),
            goal.enough - self._offset, rng.integers(2**63, dtype=np.uint64), costs, stop,
        )  # fmt: skip
        return bits.view(bool)[None]


class ConstrainedWalk(OneWalk):
    """For a problem with constraints."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem = problem
        self._walks = ConstrainedWalks(problem)
        self.acceptances = [(max(first, min(0.3, _FEWEST_MOVES / problem.n)), 1e-3) for first in (0.2, 0.05)]
        self.sweep_work = chain_work(problem)
        probes = np.zeros((min(_PROBES // 2, 1 + _PROBED_MOVES // problem.n), problem.n))
        never = np.zeros(1, np.uint8)
        for number, costs in enumerate(probes):
            self._walks.run(Goal(), seed + number, never, temperatures=np.zeros(_QUENCH_SWEEPS), costs=costs)
        self.costs = probes[np.isfinite(probes)]

    def _walk(
        self, temperatures: np.ndarray, goal: Goal, stop: np.ndarray, seed: int, costs: np.ndarray
    ) -> np.ndarray:
        return self._walks.run(goal, seed, stop, temperatures=temperatures).pool
