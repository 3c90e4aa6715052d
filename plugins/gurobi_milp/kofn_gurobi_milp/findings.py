"""The feasible selections that a run has met, with their true energies and when they came."""

import time
from collections.abc import Sequence

import kofn

_ROUNDING = 1e-13


class Findings:
    """An incumbent's auxiliaries need not be tight, so Gurobi's own objective may overstate its energy."""

    def __init__(self, problem: kofn.Problem, target: float | None, start: Sequence[int] | None) -> None:
        self._problem = problem
        self._started = time.perf_counter()
        self._target = target
        self.energies: dict[tuple[int, ...], float] = {}
        self.trace: list[tuple[float, float]] = []
        if start is not None:
            _check_start(problem, start)
            self.add(tuple(sorted(start)))

    def add(self, selected: tuple[int, ...]) -> bool:
        """Note a selection if it is feasible, and say whether the target is reached."""
        if selected not in self.energies and self._problem.is_feasible(selected):
            energy = self.energies[selected] = self._problem.hamiltonian.energy_of(selected)
            if not self.trace or energy < self.trace[-1][1]:
                self.trace.append((time.perf_counter() - self._started, energy))
        return self.has_reached_target

    @property
    def has_reached_target(self) -> bool:
        if self._target is None or not self.trace:
            return False
        rounding = _ROUNDING * (abs(self._target) + abs(self._problem.hamiltonian.offset))
        return self.trace[-1][1] <= self._target + rounding

    def best(self, count: int) -> list[tuple[int, ...]]:
        return sorted(self.energies, key=self.energies.__getitem__)[:count]


def _check_start(problem: kofn.Problem, start: Sequence[int]) -> None:
    if len(set(start)) < len(start) or max(start, default=0) >= problem.n:
        raise kofn.InputError(
            f"start must list the chosen variables, each once, from 0 to {problem.n - 1:,}; "
            f"got {list(start)[:20]}."
        )
    if problem.k not in (None, len(start)):
        raise kofn.InputError(f"start must list k = {problem.k} variables; got {len(start)}.")
