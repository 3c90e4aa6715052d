"""Several searches on one problem, and rounds of ever longer ones for as long as there is time."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kofn.model.problem import Answer, Problem
from kofn.solvers.anneal import Annealing, compile_annealer
from kofn.solvers.annealers import OneWalk, SideBySide, annealers_for
from kofn.solvers.enumeration import Enumeration, enumeration_work
from kofn.solvers.exact import Exact
from kofn.solvers.goal import Goal, Searcher, TimeLimit
from kofn.solvers.racing import methods_for
from kofn.solvers.tabu import Tabu, move_work

_MOST_FOR_TABU = 3000
_RUNS_A_ROUND = 4
# Work is counted in table entries, of which a core visits about 3e9 a second.
_FIRST_ROUND_WORK = 1e9
_MOST_ROUND_WORK = 1e12
_WORK_A_SECOND = 6e9  # On two cores.
_TABU_ENTRY_WORK = 4
_RUNNER_UP_SHARE = 0.2
_PROOF_SHARE = 0.5


def prepare_heuristics(problem: Problem) -> None:
    kinds = annealers_for(problem)
    for kind in kinds:
        compile_annealer(kind)
    if problem.n <= _MOST_FOR_TABU or not kinds:
        Tabu().prepare(problem)


class _Heuristic(NamedTuple):
    """`run` takes the work for each of a round's runs, and returns the best that they found."""

    name: str
    run: Callable[[float], Answer]


class Portfolio:
    """Keeps the best selection, the best bound, and whether anything is left to do."""

    def __init__(self, problem: Problem, deadline: TimeLimit, goal: Goal) -> None:
        self._problem, self._deadline, self._goal = problem, deadline, goal
        self._selected: list[int] | None = None
        self._energy = math.inf  # As long as the selection breaks a constraint.
        self._others: set[tuple[int, ...]] = set()
        self._proof: Answer | None = None
        self._bound: float | None = None
        self._details: dict[str, Any] = {}

    @property
    def is_over(self) -> bool:
        if self._selected is None:
            return False
        is_proved = self._proof is not None and (self._goal.pool == 1 or self._proof.pool_optimal)
        return is_proved or self._energy <= self._goal.enough or self._deadline.check()

    def run(self, search: Searcher, seed: int) -> None:
        """A proof starts from the best so far. A heuristic keeps to the user's start, or to chance."""
        goal = self._goal
        if isinstance(search, Exact) and self._selected is not None:
            goal = replace(goal, start=self._selected)
        self._add(search.name, search.search(self._problem, self._deadline, seed, goal))

    def _add(self, solver: str, answer: Answer) -> bool:
        """Take in an answer, and say whether it is the best so far."""
        problem = self._problem
        energy = problem.hamiltonian.energy_of(answer.selected)
        if problem.constraints and not problem.is_feasible(answer.selected):
            energy = math.inf
        is_best = energy < self._energy
        if is_best or self._selected is None:
            self._selected, self._energy = list(answer.selected), energy
            self._details["found_by"] = solver
        if self._goal.pool > 1:
            self._others.update(tuple(other) for other in [answer.selected, *answer.pool])
        if answer.bound is not None:
            self._bound = answer.bound if self._bound is None else max(self._bound, answer.bound)
        if answer.optimal:
            self._proof = answer
        self._details |= answer.details
        return is_best

    def answer(self) -> Answer:
        assert self._selected is not None
        if self._proof is not None and self._proof.pool_optimal:
            return self._proof
        others = sorted(self._others)
        if self._proof is not None:
            return replace(self._proof, pool=others)
        details = self._details | {"stopped_by_clock": self._deadline.reached}
        return Answer(self._selected, bound=self._bound, details=details, pool=others)

    def keep_searching(self, first: str, proof_work: float, seed: int) -> None:
        """Double the work in each round. The heuristic that last improved the answer gets most of it.

        Args:
            first: "anneal" or "tabu": the heuristic that leads until another does better.
            proof_work: What a proof has been given already, in vain. Infinite if none is to be tried.
        """
        problem, deadline = self._problem, self._deadline
        rng, methods = np.random.default_rng([seed, 2]), methods_for(problem, self._goal.pool)
        can_branch = any(method is not Enumeration for method in methods)
        if Enumeration in methods:  # Its cost is known, so it is run once, or not at all.
            needed = enumeration_work(problem, self._goal.pool)
            if needed <= _WORK_A_SECOND * (deadline.seconds or 0):
                self.run(Exact(needed), seed)
        heuristics = self._heuristics(first, rng)
        leader, work, rounds = heuristics[0], _FIRST_ROUND_WORK, 0
        while not self.is_over:
            rounds += 1
            for heuristic in sorted(heuristics, key=lambda each: each is not leader):
                share = (1 if heuristic is leader else _RUNNER_UP_SHARE) * work / _RUNS_A_ROUND
                if not self.is_over and self._add(heuristic.name, heuristic.run(share)):
                    leader = heuristic
            if can_branch and _PROOF_SHARE * work >= 2 * proof_work and not self.is_over:
                proof_work = _PROOF_SHARE * work
                self.run(Exact(proof_work, give_up=True), seed)
            work = min(2 * work, _MOST_ROUND_WORK)
        self._details["further_rounds"] = rounds

    def _heuristics(self, first: str, rng: np.random.Generator) -> list[_Heuristic]:
        problem, deadline = self._problem, self._deadline
        goal = replace(self._goal, start=None)

        def tabu(work: float) -> Answer:
            moves = math.ceil(work / (_TABU_ENTRY_WORK * move_work(problem)))
            walks = Tabu(_RUNS_A_ROUND, moves, agreement=_RUNS_A_ROUND)
            return walks.search(problem, deadline, int(rng.integers(2**31)), goal)

        @functools.cache
        def annealing(kind: type[SideBySide] | type[OneWalk]) -> Annealing:
            seed = int(rng.integers(2**31))
            return Annealing(problem, kind(problem, seed), goal, seed)

        def anneal(kind: type[SideBySide] | type[OneWalk], work: float) -> Answer:
            runs = annealing(kind)
            runs.run(_RUNS_A_ROUND, math.ceil(work / runs.annealer.sweep_work), deadline)
            return Answer(runs.selected, pool=runs.pool)

        heuristics = [
            _Heuristic("anneal", functools.partial(anneal, kind)) for kind in annealers_for(problem)
        ]
        if first == "tabu" or problem.n <= _MOST_FOR_TABU:
            heuristics.insert(0 if first == "tabu" else len(heuristics), _Heuristic("tabu", tabu))
        return heuristics
