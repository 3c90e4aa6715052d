"""Proofs of optimality: picks the method, and turns a stopped search into a valid bound."""

import functools
import math
from collections.abc import Mapping

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from kofn.errors import LimitError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Answer, Problem
from kofn.model.terms import Terms, expand
from kofn.runtime.threads import Deadline
from kofn.solvers import enumeration
from kofn.solvers.branching import MAX_VARIABLES_BY_ORDER, branch_and_bound
from kofn.solvers.goal import Goal, Searcher
from kofn.solvers.qubo_enumeration import FEWEST_VARIABLES
from kofn.solvers.tables import Search, active_terms, linear_vector, lowest_energy, tolerance
from kofn.solvers.tabu import Tabu

_FIRST_GUESS = Tabu(walks=6, agreement=3)
_POLISH = Tabu(walks=1)
_FIRST_GUESS_EFFORT = 0.02
_MIRROR_PRECISION_LOSS = 100


class Exact(Searcher):
    """Proves the optimum: branch and bound with a k up to order 3, enumeration for other small problems."""

    name = "exact"

    def __init__(
        self,
        work: NonNegativeFloat | None = None,
        target: float | None = None,
        start: list[NonNegativeInt] | None = None,
    ) -> None:
        """
        Args:
            work: Give up after visiting this many table entries; a core does about 3e9 a second.
            target: Stop at this energy, with a bound in the place of a proof.
            start: The variables of a selection to improve on.
        """
        self.work, self.target, self.start = work, target, start

    def prepare(self, problem: Problem) -> None:
        if (method := method_for(problem)) not in (None, "sorting"):
            _FIRST_GUESS.prepare(problem)
            order = min(max(active_terms(problem)), 3)
            _compile(method, order, problem.n >= FEWEST_VARIABLES)

    def search(self, problem: Problem, deadline: Deadline, seed: int, goal: Goal) -> Answer:
        method = method_for(problem)
        if method is None:
            count = "with no k" if problem.k is None else f"with k = {problem.k}"
            raise LimitError(
                f"exact cannot take {problem.n:,} variables of order {problem.hamiltonian.order} {count}. "
                f"With a k it takes {MAX_VARIABLES_BY_ORDER[2]:,} variables of order 2 or "
                f"{MAX_VARIABLES_BY_ORDER[3]} of order 3; otherwise it enumerates, which reaches "
                f"40 variables of order 2, 34 of any order, or {enumeration.MAX_VARIABLES} with a small k. "
                "Use the solver anneal, tabu or auto."
            )
        by_order = active_terms(problem)
        if method == "sorting":
            return Answer(
                _sorted_best(by_order, problem.n, problem.k),
                optimal=True,
                details={"method": method, "work": problem.n},
            )
        # Without the target, which would keep its walks going.
        guesser = _FIRST_GUESS if goal.start is None else _POLISH
        guess = list(
            guesser.search(problem, deadline, seed, Goal(start=goal.start), _FIRST_GUESS_EFFORT).selected
        )
        budget = math.inf if self.work is None else self.work
        hamiltonian, n, k = problem.hamiltonian, problem.n, problem.k
        found = Search(guess, math.inf, 0)
        wanted = hamiltonian.energy_of(guess) - goal.enough if goal.has_target else math.inf
        if wanted <= 0 or deadline.check():
            pass
        elif method == "branch and bound" and k is not None:
            slack = tolerance(by_order, k, hamiltonian.energy_of(guess) - hamiltonian.offset)
            found = _branch_on_smaller_side(by_order, n, k, guess, slack, budget, deadline, wanted)
        elif enumeration.enumeration_work(by_order, n, k) <= budget:
            found = enumeration.enumerate_all(by_order, n, k, guess, deadline, wanted)
        details = {"method": method, "work": int(found.work)}
        if found.gap:
            energy, offset = hamiltonian.energy_of(found.selected), hamiltonian.offset
            bound = max(energy - found.gap, offset + lowest_energy(by_order, k))
            if bound < energy - tolerance(by_order, k, energy - offset):
                return Answer(
                    found.selected, bound=bound, details=details | {"stopped_by_clock": deadline.reached}
                )
        return Answer(found.selected, optimal=True, details=details)


def _sorted_best(by_order: Mapping[int, Terms], n: int, k: int | None) -> list[int]:
    linear = linear_vector(by_order, n)
    return (np.flatnonzero(linear < 0) if k is None else np.argsort(linear, kind="stable")[:k]).tolist()


def _branch_on_smaller_side(
    by_order: Mapping[int, Terms],
    n: int,
    k: int,
    guess: list[int],
    slack: float,
    budget: float,
    deadline: Deadline,
    wanted: float,
) -> Search:
    """For k over n / 2, search what to leave out, unless large terms would then cancel and lose precision."""
    if 2 * k > n:
        mirrored = active_terms(Problem(Hamiltonian(n, expand(by_order, 1.0, -1.0)), n - k))
        if tolerance(mirrored, n - k) <= _MIRROR_PRECISION_LOSS * slack:
            if max(mirrored, default=0) <= 1:
                return Search(_complement(_sorted_best(mirrored, n, n - k), n), 0.0, n)
            found = branch_and_bound(mirrored, n, n - k, _complement(guess, n), budget, deadline, wanted)
            return found._replace(selected=_complement(found.selected, n))
    return branch_and_bound(by_order, n, k, guess, budget, deadline, wanted)


def method_for(problem: Problem) -> str | None:
    """How `exact` would prove this problem, or None if it is past the limits."""
    by_order = active_terms(problem)
    order, n, k = max(by_order, default=0), problem.n, problem.k
    if order <= 1:
        return "sorting"
    if k is not None and n <= MAX_VARIABLES_BY_ORDER.get(order, 0):
        return "branch and bound"
    work = enumeration.enumeration_work(by_order, n, k)
    return "enumeration" if work <= enumeration.MAX_WORK else None


def _complement(selected: list[int], n: int) -> list[int]:
    return sorted(set(range(n)) - set(selected))


@functools.cache
def _compile(method: str, order: int, is_large: bool) -> None:
    """Only the kernels that such a problem needs."""
    by_order = Hamiltonian.from_binary({(0, 1, 2)[:order]: 1.0, (1, 2, 3)[:order]: -1.0}).arrays("binary")
    if method == "branch and bound":
        branch_and_bound(by_order, 6, 3, [0, 1, 2], math.inf, Deadline(None))
    else:
        enumeration.enumerate_all(by_order, FEWEST_VARIABLES if is_large else 6, None, [0], Deadline(None))
