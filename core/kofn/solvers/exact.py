"""Proofs of optimality: a first guess, a race of the methods, and what may be claimed afterwards."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from kofn.errors import Infeasible, LimitError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.scales import is_negligible
from kofn.runtime.threads import Deadline
from kofn.solvers import branching, convex_branching, enumeration
from kofn.solvers.goal import Goal, Searcher
from kofn.solvers.leaders import Leaders
from kofn.solvers.racing import compile_methods, methods_for, race
from kofn.solvers.tables import ROUNDING, active_terms, linear_vector, lowest_energy, tolerance
from kofn.solvers.tabu import Tabu

_FIRST_GUESS = Tabu(walks=6, agreement=3)
_POLISH = Tabu(walks=1)
_FIRST_GUESS_EFFORT = 0.02
# Where rounding could hide which selection is best, so many more are listed, and compared exactly.
_RUNNERS_UP = (0, 8, 2048)


class Exact(Searcher):
    """Proves the optimum: branch and bound up to order 3, enumeration for other small problems."""

    name = "exact"
    keeps_constraints = True

    def __init__(
        self,
        work: NonNegativeFloat | None = None,
        target: float | None = None,
        start: list[NonNegativeInt] | None = None,
        give_up: bool = False,
    ) -> None:
        """
        Args:
            work: Stop after visiting this many table entries; a core does about 3e9 a second.
            target: Stop at this energy, with a bound in the place of a proof.
            start: The variables of a selection to improve on.
            give_up: Without constraints, stop at once if the first bound shows that `work` is too little.
        """
        self.work = work
        self.target = target
        self.start = start
        self.give_up = give_up

    def prepare(self, problem: Problem, pool: int = 1) -> None:
        if not is_sorted_out(problem, pool) and methods_for(problem, pool):
            _FIRST_GUESS.prepare(problem)
            compile_methods(problem, pool)

    def solve_pool(self, problem: Problem, size: int, *, time_limit: float | None, seed: int) -> Answer:
        if size > 1:
            self.prepare(problem, size)
        return super().solve_pool(problem, size, time_limit=time_limit, seed=seed)

    def search(self, problem: Problem, deadline: Deadline, seed: int, goal: Goal) -> Answer:
        if is_sorted_out(problem, goal.pool):
            return Answer(
                _sorted_best(problem), optimal=True, details={"method": "sorting", "work": problem.n}
            )
        methods = methods_for(problem, goal.pool)
        if not methods:
            raise _past_the_limits(problem)
        guesser = _FIRST_GUESS if goal.start is None else _POLISH
        # Without the target, which would keep its walks going.
        guess = guesser.search(problem, deadline, seed, replace(goal, enough=-math.inf), _FIRST_GUESS_EFFORT)
        known = [guess.selected, *guess.pool]
        budget = math.inf if self.work is None else self.work
        method, work, bound = methods[0].name, 0.0, lowest_energy(active_terms(problem), problem.k)
        is_sure = False
        for extra in _RUNNERS_UP:
            leaders = Leaders(problem, replace(goal, pool=goal.pool + extra))
            for selected in known:
                leaders.offer(selected)
            if leaders.has_enough or deadline.check() or not methods_for(problem, leaders.size):
                break
            proofs = race(leaders, budget - work, deadline, self.give_up)
            best = max(proofs, key=lambda proof: proof.bound)
            method, work = best.name, work + sum(proof.work for proof in proofs)
            bound = max(bound, min(best.bound, leaders.best))
            if best.bound < math.inf:
                break
            if not leaders.ranked:
                raise Infeasible("No selection keeps all of the constraints.")
            known = [selected for _, selected in leaders.ranked]
            if is_sure := _is_sure(leaders, goal.pool):
                break

        details = {"method": method, "work": int(min(work, budget))}
        if not leaders.ranked:
            return Answer(guess.selected, details=details | {"stopped_by_clock": deadline.reached})
        selected, *others = _in_true_order(leaders)[: goal.pool]
        blur = _blur(leaders, leaders.best)
        if is_sure or (bound >= leaders.below(leaders.best) and is_negligible(blur, problem.hamiltonian)):
            return Answer(selected, optimal=True, details=details, pool=others, pool_optimal=is_sure)
        bound += problem.hamiltonian.offset - blur
        return Answer(
            selected, bound=bound, details=details | {"stopped_by_clock": deadline.reached}, pool=others
        )


def is_sorted_out(problem: Problem, pool: int) -> bool:
    """Whether sorting the variables is all that can be done, or needs to be."""
    is_linear = max(active_terms(problem), default=0) <= 1 and not problem.constraints
    return is_linear and (pool == 1 or not methods_for(problem, pool))


def _sorted_best(problem: Problem) -> list[int]:
    linear = linear_vector(active_terms(problem), problem.n)
    if problem.k is None:
        return np.flatnonzero(linear < 0).tolist()
    return np.argsort(linear, kind="stable")[: problem.k].tolist()


def _blur(leaders: Leaders, energy: float) -> float:
    """How far the searches' rounding can move an energy of this size."""
    hamiltonian = leaders.problem.hamiltonian
    conversion = ROUNDING * hamiltonian.magnitude if hamiltonian.form == "spin" else 0.0
    return max(tolerance(leaders.by_order, leaders.problem.k, energy), conversion)


def _is_sure(leaders: Leaders, wanted: int) -> bool:
    """After a whole search, whether the `wanted` best are among the leaders in spite of rounding."""
    if not leaders.is_full:
        return True
    energy = leaders.ranked[wanted - 1][0]
    blur = _blur(leaders, energy)
    return leaders.last - energy > 3 * blur or is_negligible(blur, leaders.problem.hamiltonian)


def _in_true_order(leaders: Leaders) -> list[tuple[int, ...]]:
    selections = [selected for _, selected in leaders.ranked]
    hamiltonian = leaders.problem.hamiltonian
    largest = max(abs(energy) for energy, _ in leaders.ranked)
    if len(selections) == 1 or is_negligible(_blur(leaders, largest), hamiltonian):
        return selections
    return sorted(selections, key=lambda selected: _unrounded_energy(hamiltonian, selected))


def _unrounded_energy(hamiltonian: Hamiltonian, selected: Sequence[int]) -> tuple[float, float]:
    """The nearest float, and what that leaves out."""
    bits = np.isin(np.arange(hamiltonian.n), selected).astype(np.int8)
    values = bits if hamiltonian.form == "binary" else 1 - 2 * bits
    parts = []
    for indices, coefficients in hamiltonian.arrays(hamiltonian.form).values():
        products = coefficients * values[indices].prod(axis=1)
        parts += products[products != 0].tolist()
    nearest = math.fsum(parts)
    return nearest, math.fsum([*parts, -nearest])


def _past_the_limits(problem: Problem) -> LimitError:
    count = "with no k" if problem.k is None else f"with k = {problem.k}"
    with_k, convex = branching.MAX_VARIABLES_BY_ORDER, convex_branching.MAX_VARIABLES_BY_ORDER
    return LimitError(
        f"exact cannot take {problem.n:,} variables of order {problem.hamiltonian.order} {count}. "
        f"It takes {with_k[2]:,} variables of order 2 with a k, {convex[2]} without one or with over "
        f"{branching.MAX_CONSTRAINTS:,} constraints, and {with_k[3]} of order 3 with a k. Otherwise it "
        f"enumerates, which reaches 34 variables, or {enumeration.MAX_VARIABLES} with a small k. "
        "Use the solver anneal, tabu or auto."
    )
