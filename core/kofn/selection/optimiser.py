"""Choosing k of some columns: build the problem, fix what is given, and solve the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kofn.model.objective import Objective
from kofn.model.problem import Problem, Result
from kofn.objectives.build import build_on
from kofn.objectives.candidates import FeatureTable
from kofn.solvers.chain import SolverChain


class Solution(NamedTuple):
    """`problem` is on all the columns; `result` is on those that were not given."""

    problem: Problem
    result: Result
    panel: list[int]


@dataclass(frozen=True)
class Optimiser:
    objective: Objective
    chain: SolverChain
    seed: int

    def problem(self, table: FeatureTable, columns: list[int], k: int, given: Sequence[int]) -> Problem:
        """What the solver would get."""
        whole = build_on(table, columns, k, self.objective)
        return self.chain.sparsify(_with_given(whole, columns, given), self.seed)

    def solve(self, table: FeatureTable, columns: list[int], k: int, given: Sequence[int]) -> Solution:
        whole = build_on(table, columns, k, self.objective)
        _, result = self.chain.solve(_with_given(whole, columns, given), self.seed)
        free = [column for column in columns if column not in given]
        return Solution(whole, result, sorted([*given, *(free[i] for i in result.selected)]))


def _with_given(problem: Problem, columns: list[int], given: Sequence[int]) -> Problem:
    if not given:
        return problem
    assert problem.k is not None
    assert problem.names is not None
    ones = {columns.index(column): 1 for column in given}
    names = [name for variable, name in enumerate(problem.names) if variable not in ones]
    return Problem(problem.hamiltonian.fix(ones), problem.k - len(given), names)
