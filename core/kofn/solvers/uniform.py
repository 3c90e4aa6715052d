"""The control for every sampler: feasible selections at random."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from kofn.model.problem import Answer, Problem
from kofn.model.repair import repair
from kofn.solvers.goal import Goal, Searcher, TimeLimit

DEFAULT_SHOTS = 4096
_LARGEST_BATCH = 1024
_CELLS_IN_A_BATCH = 1 << 22
# It gives up on constraints that turn down more draws than this for each one that they allow.
_DRAWS_FOR_A_SHOT = 1000
_SHOTS_OF_GRACE = 100
_ROUNDING = 1e-13


@dataclass(kw_only=True, eq=False)
class Uniform(Searcher):
    """A control for samplers: the best of some feasible selections, each drawn with the same chance.

    Attributes:
        shots: Feasible selections to draw. The default is 4,096, or with a target and a time limit as many
            as it takes.
        target: Stop at the first shot with this energy or less.
        start: A selection that the answer is no worse than.
    """

    name = "uniform"
    keeps_constraints = True

    shots: Annotated[int, Field(ge=1, le=10**12)] | None = None
    target: float | None = None
    start: list[NonNegativeInt] | None = None

    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        rng = np.random.default_rng(seed)
        is_open_ended = goal.has_target and deadline.seconds is not None
        wanted = self.shots or (10**12 if is_open_ended else DEFAULT_SHOTS)
        tally = _Tally(goal.pool, _ROUNDING * problem.hamiltonian.magnitude)
        draws = 0
        while tally.shots < wanted and draws < _DRAWS_FOR_A_SHOT * (tally.shots + _SHOTS_OF_GRACE):
            drawn = _draw(problem, rng)
            draws += len(drawn)
            bits = drawn[problem.allows(drawn)][: wanted - tally.shots]
            energies = problem.hamiltonian.energy(bits)
            reached = np.flatnonzero(energies <= goal.enough)
            count = reached[0] + 1 if len(reached) else len(bits)
            if count:
                tally.add(bits[:count], energies[:count])
                goal.trace.record(tally.lowest)
            if len(reached) or deadline.check():
                break

        found = [list(selected) for selected in tally.leaders]
        if goal.start is not None and problem.is_feasible(goal.start):
            found.append(goal.start)
        if not found:
            found.append(repair(problem, np.flatnonzero(drawn[0]).tolist()))
        details = {
            "shots": tally.shots,
            "mean_energy": tally.total / tally.shots if tally.shots else None,
            "best_share": tally.at_lowest / tally.shots if tally.shots else None,
            "stopped_by_clock": deadline.reached,
        }
        return Answer(min(found, key=problem.hamiltonian.energy_of), details=details, pool=found)


def _draw(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """A batch of rows of bits, which keep k but perhaps not the constraints."""
    terms = sum(problem.hamiltonian.count_terms(problem.hamiltonian.form).values())
    cells = problem.n + terms + len(problem.rows.weights)
    rows = int(np.clip(_CELLS_IN_A_BATCH // cells, 1, _LARGEST_BATCH))
    if problem.k is None:
        return rng.integers(2, size=(rows, problem.n), dtype=bool)
    return rng.permuted(np.tile(np.arange(problem.n) < problem.k, (rows, 1)), axis=1)


@dataclass
class _Tally:
    """The shots so far, and the `size` best distinct ones."""

    size: int
    rounding: float
    shots: int = 0
    total: float = 0.0
    lowest: float = math.inf
    at_lowest: int = 0

    def __post_init__(self) -> None:
        self.leaders: dict[tuple[int, ...], float] = {}

    def add(self, bits: np.ndarray, energies: np.ndarray) -> None:
        self.shots += len(energies)
        self.total += float(energies.sum())
        if energies.min() < self.lowest - self.rounding:
            self.lowest = float(energies.min())
            self.at_lowest = 0
        self.at_lowest += int((energies <= self.lowest + self.rounding).sum())
        seen = set()
        for row in np.argsort(energies, kind="stable"):
            selected = tuple(np.flatnonzero(bits[row]).tolist())
            self.leaders[selected] = energies[row]
            seen.add(selected)
            if len(seen) == self.size:
                break
        self.leaders = dict(sorted(self.leaders.items(), key=lambda leader: leader[1])[: self.size])
