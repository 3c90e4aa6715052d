"""qbsolv's main loop (Booth, Reinhardt and Roy, 2017): subproblems, then tabu search, with restarts."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import kofn
from kofn_qbsolv.landscape import Landscape

# The original's constants: the share of the variables that a pass covers, and the idle passes to a restart.
_COVERED = 0.214
_RESTART_AFTER = 12
_MOST_SUBPROBLEMS_IN_A_PASS = 50
_PASSED_ON = ("device", "simulated", "reproducible")


@dataclass
class Search:
    landscape: Landscape
    subsolver: kofn.Solver
    size: int
    tabu_moves: int
    rng: np.random.Generator
    ends: float  # On the monotonic clock.

    def __post_init__(self) -> None:
        self.deadline = kofn.Deadline(self.ends - time.monotonic())
        self._best, self._best_energy, self._found_by = np.empty(0), math.inf, ""
        self._counts = Counter(passes=0, restarts=0, subproblems=0, improving_subproblems=0)
        self._solved: set[bytes] = set()
        self._about_subsolver: dict[str, Any] = {}

    def run(self, repeats: int) -> kofn.Answer:
        """Search until `repeats` passes in a row have found nothing better."""
        self._restart()
        while True:
            record = self._best_energy
            for idle in kofn.track(range(1, repeats + 1), "qbsolv's passes since its best", repeats):
                if self.deadline.check():
                    break
                self._counts["passes"] += 1
                if idle % _RESTART_AFTER:
                    self._decompose()
                else:
                    self._counts["restarts"] += 1
                    self._restart()
                if self._best_energy < record:
                    break
            if self._best_energy == record:
                break
        details = {
            **self._counts,
            "subsolver": getattr(self.subsolver, "name", type(self.subsolver).__name__),
            "best_found_by": self._found_by,
            "stopped_by_clock": self.deadline.reached,
        }
        return kofn.Answer(np.flatnonzero(self._best).tolist(), details=details | self._about_subsolver)

    def _restart(self) -> None:
        n, k = self.landscape.n, self.landscape.k
        self.landscape.move_to(self.rng.random(n) < 0.5 if k is None else self.rng.permutation(n) < k)
        self._keep_if_best("chance")
        self._tabu()

    def _decompose(self) -> None:
        parts = list(self._parts())
        changed = [self._solve(free) for free in parts if not self.deadline.check()]
        if not any(changed):
            self._shake(np.unique(np.concatenate(parts)))
        self._tabu()

    def _parts(self) -> Iterator[np.ndarray]:
        """The variables of each subproblem, those that are cheapest to flip first."""
        n, k, size = self.landscape.n, self.landscape.k, min(self.size, self.landscape.n)
        shuffled = self.rng.permutation(n)
        ranked = shuffled[np.argsort(self.landscape.impacts()[shuffled], kind="stable")]
        sides = [(ranked, size)]
        if k is not None:  # Only a swap keeps the count, so each subproblem needs variables of both kinds.
            chosen, inside = self.landscape.bits[ranked], min(k, max(size // 2, size - (n - k)))
            sides = [(ranked[chosen], inside), (ranked[~chosen], size - inside)]
        for part in range(min(math.ceil(_COVERED * n / size), _MOST_SUBPROBLEMS_IN_A_PASS)):
            windows = [side.take(part * share + np.arange(share), mode="wrap") for side, share in sides]
            yield np.sort(np.concatenate(windows))

    def _solve(self, free: np.ndarray) -> bool:
        """Take the subsolver's answer unless it is worse. True if the selection changed."""
        landscape = self.landscape
        clamped = np.packbits(np.delete(landscape.bits, free))
        if (key := hashlib.sha256(free.tobytes() + clamped.tobytes()).digest()) in self._solved:
            return False
        self._solved.add(key)
        problem, seed = landscape.subproblem(free), int(self.rng.integers(2**32))
        try:
            remaining = max(self.ends - time.monotonic(), 0.0)
            result = kofn.solve(problem, self.subsolver, time_limit=remaining, seed=seed)
        except kofn.SolverError:
            if self.deadline.check():
                return False
            raise
        self._counts["subproblems"] += 1
        self._about_subsolver |= {name: result.details[name] for name in _PASSED_ON if name in result.details}
        flips = free[landscape.bits[free] != np.isin(np.arange(len(free)), result.selected)]
        before = landscape.energy
        landscape.flip(flips)
        if landscape.energy > before + landscape.tolerance:
            landscape.flip(flips)
            return False
        self._counts["improving_subproblems"] += landscape.energy < before - landscape.tolerance
        self._keep_if_best("subsolver")
        return len(flips) > 0

    def _shake(self, variables: np.ndarray) -> None:
        """Flip up to half of `variables` at random; with a k, as many set ones as clear ones."""
        shuffled = self.rng.permutation(variables)
        chosen = self.landscape.bits[shuffled]
        sides = [shuffled] if self.landscape.k is None else [shuffled[chosen], shuffled[~chosen]]
        count = self.rng.integers(math.ceil(min(map(len, sides)) / 2) + 1)
        self.landscape.flip(np.concatenate([side[:count] for side in sides]))
        self._keep_if_best("chance")

    def _tabu(self) -> None:
        self.landscape.tabu(self.tabu_moves, self.rng, self.deadline)
        self._keep_if_best("tabu")

    def _keep_if_best(self, finder: str) -> None:
        energy = self.landscape.energy
        if energy < self._best_energy - self.landscape.tolerance - 1e-13 * abs(energy):
            self._best, self._best_energy, self._found_by = self.landscape.bits.copy(), energy, finder
