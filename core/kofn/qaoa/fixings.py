"""The edges fixed so far: substitution into a Hamiltonian, and reconstruction of a whole selection."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kofn.model.constraints import Linear
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.qaoa.backend import Term


@dataclass(frozen=True)
class Fixings:
    """Each eliminated spin as a sign times a product of free spins, all in the problem's own numbering."""

    n: int
    rules: Mapping[int, tuple[int, frozenset[int]]] = field(default_factory=dict)

    @cached_property
    def free(self) -> list[int]:
        return [variable for variable in range(self.n) if variable not in self.rules]

    @cached_property
    def pinned(self) -> dict[int, int]:
        """{variable: bit} for those that depend on no other."""
        return {variable: int(sign < 0) for variable, (sign, factors) in self.rules.items() if not factors}

    @property
    def only_pins(self) -> bool:
        """Whether the count of set bits is still a plain sum of the free ones."""
        return len(self.pinned) == len(self.rules)

    def least_used(self, term: Term) -> int:
        """The variable of `term` that fewest others depend on. Eliminating it keeps the order low."""
        uses = Counter(factor for _, factors in self.rules.values() for factor in factors)
        return min(reversed(term), key=uses.__getitem__)

    def with_edge(self, term: Term, sign: int) -> "Fixings":
        """Also require that the product of the free spins in `term` is `sign`."""
        eliminated = self.least_used(term)
        rules = {
            variable: (own * sign, factors ^ frozenset(term)) if eliminated in factors else (own, factors)
            for variable, (own, factors) in self.rules.items()
        }
        return Fixings(self.n, rules | {eliminated: (sign, frozenset(term) - {eliminated})})

    def highest_order(self, order: int) -> int:
        """The most that a term of `order` can grow to."""
        widths = sorted([len(factors) for _, factors in self.rules.values()] + [1] * order, reverse=True)
        return min(sum(widths[:order]), len(self.free))

    def unpinned(self, problem: Problem) -> Problem:
        """`problem` on the variables that are not pinned, with what is left of k and the constraints."""
        return problem.fix(self.pinned) if self.pinned else problem

    def with_pairs(self, problem: Problem) -> Problem:
        """`problem` on the free variables, where each other one is pinned, or equals one or its opposite.

        That keeps sums linear, so k becomes one more constraint.
        """
        rest = self.unpinned(problem)
        rows = rest.rows_with_k
        position = {variable: index for index, variable in enumerate(self.free)}
        rules = [self.rules.get(v, (1, frozenset([v]))) for v in range(self.n) if v not in self.pinned]
        signs = np.array([sign for sign, _ in rules], int)
        followed = np.array([position[factor] for _, (factor,) in rules], int)
        constraints = []
        for row, (start, end) in enumerate(itertools.pairwise(rows.starts)):
            variables, weights = rows.variables[start:end], rows.weights[start:end]
            merged = np.bincount(followed[variables], signs[variables] * weights)
            settled = weights[signs[variables] < 0].sum()
            constraints.append(
                Linear(dict(enumerate(merged)), rows.lower[row] - settled, rows.upper[row] - settled)
            )
        return Problem(self.substitute(rest.hamiltonian), constraints=constraints)

    def substitute(self, hamiltonian: Hamiltonian) -> Hamiltonian:
        """A Hamiltonian on the variables that are not pinned, as a spin Hamiltonian on the free ones."""
        if self.only_pins:
            return Hamiltonian(hamiltonian.n, hamiltonian.arrays("spin").values(), "spin")
        position = {variable: index for index, variable in enumerate(self.free)}
        rules = [self.rules.get(v, (1, frozenset([v]))) for v in range(self.n) if v not in self.pinned]
        blank = len(position)
        table = np.full((len(rules), max(len(factors) for _, factors in rules)), blank, np.int32)
        for row, (_, factors) in zip(table, rules, strict=True):
            row[: len(factors)] = [position[factor] for factor in factors]
        signs = np.array([sign for sign, _ in rules])
        blocks = []
        for order, (indices, coefficients) in hamiltonian.arrays("spin").items():
            spins = np.sort(table[indices].reshape(len(indices), order * table.shape[1]), axis=1)
            signed = coefficients * signs[indices].prod(axis=1)
            sizes = (spins < blank).sum(axis=1)
            blocks += [(spins[sizes == size, :size], signed[sizes == size]) for size in np.unique(sizes)]
        return Hamiltonian(blank, blocks, "spin")

    def reconstruct(self, selected: Term) -> list[int]:
        """The whole selection, from the positions in `free` of the free variables that are set."""
        chosen = {self.free[position] for position in selected}
        implied = {
            variable
            for variable, (sign, factors) in self.rules.items()
            if (len(factors & chosen) + (sign < 0)) % 2
        }
        return sorted(chosen | implied)
