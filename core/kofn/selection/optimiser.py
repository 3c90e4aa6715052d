"""Choosing k of some columns: build the problem, fix what is given, and solve the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kofn.model.objective import Objective
from kofn.model.problem import Problem, Result
from kofn.objectives.build import build_on
from kofn.objectives.candidates import FeatureTable
from kofn.selection.copies import by_relevance
from kofn.solvers.chain import SolverChain
from kofn.solvers.tables import linear_vector


class Solution(NamedTuple):
    """`problem` is on all the columns. `posed` and `result` are on those that were not given."""

    problem: Problem
    result: Result
    panel: list[int]
    posed: Problem


@dataclass(frozen=True)
class Optimiser:
    objective: Objective
    chain: SolverChain
    seed: int

    def problem(self, table: FeatureTable, columns: list[int], k: int, given: Sequence[int]) -> Problem:
        """What the solver would get."""
        whole = build_on(table, columns, k, self.objective, given)
        return self.chain.sparsify(_with_given(whole, columns, given), self.seed)

    def by_merit(self, table: FeatureTable, columns: np.ndarray) -> list[int]:
        """The best first, as the one to keep of a set of copies. Without labels, the objective judges."""
        if table.target is not None or not len(columns):
            return by_relevance(table, columns)
        alone = build_on(table, columns.tolist(), 1, self.objective).hamiltonian
        energies = linear_vector(alone.arrays("binary"), alone.n)
        return columns[np.argsort(energies, kind="stable")].tolist()

    def solve(self, table: FeatureTable, columns: list[int], k: int, given: Sequence[int]) -> Solution:
        whole = build_on(table, columns, k, self.objective, given)
        posed = _with_given(whole, columns, given)
        _, result = self.chain.solve(posed, self.seed)
        free = [column for column in columns if column not in given]
        return Solution(whole, result, sorted([*given, *(free[i] for i in result.selected)]), posed)


def _with_given(problem: Problem, columns: list[int], given: Sequence[int]) -> Problem:
    if not given:
        return problem
    assert problem.k is not None
    assert problem.names is not None
    ones = {columns.index(column): 1 for column in given}
    names = [name for variable, name in enumerate(problem.names) if variable not in ones]
    return Problem(problem.hamiltonian.fix(ones), problem.k - len(given), names)
