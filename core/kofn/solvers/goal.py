"""Where a search may start and when it may stop: the options `start` and `target` of the core's solvers."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kofn.errors import InputError
from kofn.model.problem import Answer, Problem
from kofn.model.solver import Solver
from kofn.runtime.threads import Deadline, thread_count

Run = TypeVar("Run")

_ROUNDING = 1e-13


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
        answer = self.search(problem, TimeLimit(time_limit), seed, goal)
        answer = replace(answer, trace=[*goal.trace.points, *answer.trace])
        if not goal.has_target:
            return answer
        return replace(answer, details={**answer.details, "reached_target": goal.is_met(problem, answer)})

    @abstractmethod
    def search(self, problem: Problem, deadline: TimeLimit, seed: int, goal: Goal) -> Answer:
        """An answer that is no worse than the goal's start."""


def until_stopped(runs: Iterable[Run], deadline: Deadline) -> Iterator[Run]:
    """Independent runs in their order, up to those that the clock cut short, of which each thread has one."""
    late = 0
    for run in runs:
        yield run
        late += deadline.reached
        if late > thread_count():
            return
