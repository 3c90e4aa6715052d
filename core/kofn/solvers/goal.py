"""Where a search may start and when it may stop: the options `start` and `target` of the core's solvers."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from kofn.errors import InputError
from kofn.model.problem import Answer, Problem
from kofn.model.solver import Solver
from kofn.runtime.threads import Deadline, thread_count

Run = TypeVar("Run")

_ROUNDING = 1e-13
_MANY_VARIABLES = 2000  # From here on, it pays to leave out those on which nothing depends.


class Trace:
    """The energies of the feasible selections that a search reaches, and when. Any thread may record."""

    def __init__(self) -> None:
        self.started = time.perf_counter()
        self.points: list[tuple[float, float]] = []

    def record(self, energy: float) -> None:
        """`energy` includes the constant. The core drops the points that are no improvement."""
        self.points.append((time.perf_counter() - self.started, float(energy)))


@dataclass(frozen=True)
class Goal:
    """
    Attributes:
        enough: Energies up to this one reach the target. Minus infinity if there is none.
        start: A selection of the problem, sorted. It has k variables, but may break a constraint.
        pool: How many of the best selections are wanted.
        trace: Where the search records its improvements.
    """

    enough: float = -math.inf
    start: list[int] | None = None
    pool: int = 1
    trace: Trace = field(default_factory=Trace, compare=False)

    @classmethod
    def of(cls, problem: Problem, target: float | None, start: Sequence[int] | None) -> "Goal":
        """The options, checked against the problem."""
        if start is not None:
            if len(set(start)) < len(start) or not all(0 <= variable < problem.n for variable in start):
                raise InputError(
                    f"start must list the chosen variables, each once, from 0 to {problem.n - 1:,}; "
                    f"got {list(start)[:20]}."
                )
            if problem.k not in (None, len(start)):
                raise InputError(f"start must list k = {problem.k} variables; got {len(start)}.")
        enough = -math.inf
        if target is not None:
            enough = target + _ROUNDING * (abs(target) + abs(problem.hamiltonian.offset))
        return cls(enough, None if start is None else sorted(start))

    @property
    def has_target(self) -> bool:
        return self.enough > -math.inf

    def is_met(self, problem: Problem, answer: Answer) -> bool:
        return self.has_target and problem.hamiltonian.energy_of(answer.selected) <= self.enough


class TimeLimit(Deadline):
    """A deadline that remembers how long it was, so that a search can plan its work."""

    def __init__(self, seconds: float | None) -> None:
        super().__init__(seconds)
        self.seconds = seconds


class Searcher(Solver):
    """A solver with the options `target` and `start`, which others can also run within their own deadline."""

    target: float | None = None
    start: list[int] | None = None

    def solve(self, problem: Problem, *, time_limit: float | None, seed: int) -> Answer:
        return self.solve_pool(problem, 1, time_limit=time_limit, seed=seed)

    def solve_pool(self, problem: Problem, size: int, *, time_limit: float | None, seed: int) -> Answer:
        goal = replace(Goal.of(problem, self.target, self.start), pool=size)
        deadline = TimeLimit(time_limit)
        if problem.n > _MANY_VARIABLES and 2 * len(needed := _needed(problem, goal)) < problem.n:
            answer = self._search_among(needed, problem, deadline, seed, goal)
        else:
            answer = self.search(problem, deadline, seed, goal)
        answer = replace(answer, trace=[*goal.trace.points, *answer.trace])
        if not goal.has_target:
            return answer
        return replace(answer, details={**answer.details, "reached_target": goal.is_met(problem, answer)})

    def _search_among(
        self, needed: np.ndarray, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal
    ) -> Answer:
        """Search with all the other variables clear."""
        smaller = problem.fix(dict.fromkeys(np.delete(np.arange(problem.n), needed).tolist(), 0))
        start = None if goal.start is None else np.searchsorted(needed, goal.start).tolist()
        answer = self.search(smaller, deadline, seed, replace(goal, start=start))
        pool = [needed[list(other)].tolist() for other in answer.pool]
        return replace(answer, selected=needed[list(answer.selected)].tolist(), pool=pool)

    @abstractmethod
    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        """An answer that is no worse than the goal's start."""


def _needed(problem: Problem, goal: Goal) -> np.ndarray:
    """The variables in a term, a constraint or the start, and enough others to fill k and the pool."""
    is_needed = np.zeros(problem.n, bool)
    for terms in problem.hamiltonian.arrays(problem.hamiltonian.form).values():
        is_needed[terms.indices] = True
    is_needed[problem.rows.variables] = True
    is_needed[goal.start or []] = True
    is_needed[np.flatnonzero(~is_needed)[: (problem.k or 0) + goal.pool]] = True
    return np.flatnonzero(is_needed)


def until_stopped(runs: Iterable[Run], deadline: Deadline) -> Iterator[Run]:
    """Independent runs in their order, up to those that the clock cut short, of which each thread has one."""
    late = 0
    for run in runs:
        yield run
        late += deadline.reached
        if late > thread_count():
            return
