"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983)."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from kofn.model.constraints import Linear
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.runtime.threads import Deadline, Workers
from kofn.solvers.annealers import Annealer, Batch, ConstrainedWalk, OneWalk, SideBySide, annealer_for
from kofn.solvers.goal import Goal, Searcher, TimeLimit, until_stopped

_WALKS = 8
_SWEEPS = 3000
_FEWEST_SWEEPS = 100
_MOST_SWEEPS = 10_000_000
_MOST_WORK = 6e9  # For all the reads: about two seconds.
# Whole-number problems have few low levels and published optima, so the last step down is worth more time.
_WHOLE_NUMBER_EFFORT = 5
_SWAPS_A_CHAIN = 10
_ROUNDS_TO_A_TARGET = 10  # Without a time limit.
_ROUNDING = 1e-13


class Anneal(Searcher):
    """Simulated annealing on terms of any order, sparse or dense: flips, swaps, or ejection chains."""

    name = "anneal"
    keeps_constraints = True

    def __init__(
        self,
        reads: Annotated[int, Field(ge=1, le=100_000)] | None = None,
        sweeps: Annotated[int, Field(ge=1, le=_MOST_SWEEPS)] | None = None,
        target: float | None = None,
        start: list[NonNegativeInt] | None = None,
    ) -> None:
        """
        Args:
            reads: Independent runs. A sparse quadratic problem without k takes them 64 at a time.
            sweeps: Temperatures in a run, with n proposals at each. The default follows the problem.
            target: Stop at this energy. Without `reads` and `sweeps`, runs get longer until one reaches it.
            start: The variables of a selection to reheat, instead of starting at random.
        """
        self.reads, self.sweeps, self.target, self.start = reads, sweeps, target, start

    def prepare(self, problem: Problem) -> None:
        compile_annealer(annealer_for(problem))

    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        annealer = annealer_for(problem)(problem, seed)
        batches = math.ceil((self.reads or _WALKS) / annealer.reads)
        sweeps = self.sweeps or _default_sweeps(problem, annealer)
        rounds: Iterable[int] = [sweeps]
        if goal.has_target and self.reads is self.sweeps is None:
            rounds = _ever_longer(min(sweeps, _SWEEPS))
            if deadline.seconds is None:
                rounds = itertools.islice(rounds, _ROUNDS_TO_A_TARGET)
        search = Annealing(problem, annealer, goal, seed)
        for sweeps in rounds:
            search.run(batches, sweeps, deadline, from_start=goal.start is not None)
            if search.energy <= goal.enough or deadline.reached:
                break
        details = {**search.details(), "sweeps": sweeps, "stopped_by_clock": deadline.reached}
        return Answer(search.selected, details=details, pool=search.pool)


class Annealing:
    """Batches of reads on one problem, and the best that they have found.

    Attributes:
        energy: That of `selected`, and infinite as long as that breaks a constraint.
        pool: Every feasible selection that a read ended with, if the goal asks for more than one.
    """

    def __init__(self, problem: Problem, annealer: Annealer, goal: Goal, seed: int) -> None:
        self._problem, self.annealer, self._goal = problem, annealer, goal
        self._rng = np.random.default_rng([seed, 1])
        self._bits: np.ndarray | None = None
        self.energy = math.inf
        self._read_energies: list[float] = []  # Infinite for a read that breaks a constraint.
        self.pool: list[list[int]] = []
        if goal.start is not None:
            self._offer(np.isin(np.arange(problem.n), goal.start))

    @property
    def selected(self) -> list[int]:
        assert self._bits is not None
        return np.flatnonzero(self._bits).tolist()

    def details(self) -> dict[str, float]:
        """The figures by which `kofn bench` compares the reads with uniform draws."""
        energies = np.array(self._read_energies)
        feasible = energies[np.isfinite(energies)]
        if not len(feasible):
            return {"reads": len(energies)}
        is_best = feasible <= self.energy + _ROUNDING * self._problem.hamiltonian.magnitude
        return {
            "reads": len(energies),
            "feasible_share": len(feasible) / len(energies),
            "mean_energy": float(feasible.mean()),
            "best_share": int(is_best.sum()) / len(energies),
        }

    def run(self, batches: int, sweeps: int, deadline: Deadline, from_start: bool = False) -> None:
        """Stops early at the target or the deadline, but always with a selection."""
        schedules = self.annealer.schedules(min(sweeps, _MOST_SWEEPS), from_start)
        goal = self._goal if from_start else replace(self._goal, start=None)
        seeds = self._rng.integers(2**63, size=batches).tolist()
        if self.energy <= goal.enough:
            return

        def anneal(number: int) -> Batch:
            return self.annealer.run(schedules[number % len(schedules)], goal, workers.stop, seeds[number])

        with Workers(deadline) as workers:
            for batch in until_stopped(workers.map(anneal, range(batches), "Annealing"), deadline):
                offered = [self._offer(bits) for bits in batch.candidates(self._bits)]
                if batch.energies is None:
                    self._read_energies.append(min(offered))
                else:
                    self._read_energies.extend(batch.energies)
                if self.energy <= goal.enough:
                    break

    def _offer(self, bits: np.ndarray) -> float:
        """Keep the bits if they are the best so far. Returns their energy, or infinity if infeasible."""
        if self._bits is None:
            self._bits = bits
        if not self._problem.allows(bits):
            return math.inf
        if self._goal.pool > 1:
            self.pool.append(np.flatnonzero(bits).tolist())
        energy = self._problem.hamiltonian.energy(bits)
        if energy < self.energy:
            self._bits, self.energy = bits, energy
            self._goal.trace.record(energy)
        return float(energy)


def _ever_longer(sweeps: int) -> Iterator[int]:
    yield math.ceil(sweeps / 8)
    length = sweeps / 2
    while True:
        yield math.ceil(length)
        length = min(1.5 * length, _MOST_SWEEPS)


def _default_sweeps(problem: Problem, annealer: Annealer) -> int:
    blocks = problem.hamiltonian.arrays(problem.hamiltonian.form).values()
    is_whole = all((4 * terms.coefficients % 1 == 0).all() for terms in blocks if terms.indices.size)
    wanted = min(_SWEEPS, 30 * problem.n) * (_WHOLE_NUMBER_EFFORT if is_whole else 1)
    if problem.constraints:  # A chain is the best of many swaps, so fewer sweeps do.
        wanted //= _SWAPS_A_CHAIN
    affordable = _MOST_WORK / (annealer.sweep_work * math.ceil(_WALKS / annealer.reads))
    return int(max(_FEWEST_SWEEPS, min(wanted, affordable)))


@functools.cache
def compile_annealer(kind: type[SideBySide] | type[OneWalk]) -> None:
    constraints = [Linear({0: 1, 1: 1}, upper=1)] if kind is ConstrainedWalk else []
    problem = Problem(Hamiltonian.from_binary({(0, 1): 1.0}), constraints=constraints)
    Annealing(problem, kind(problem, 0), Goal(), 0).run(1, 1, Deadline(None))
