"""The kit's problems: few and small, so that brute force knows the truth and a simulator keeps up."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kofn.model.constraints import Linear
from kofn.model.hamiltonian import Hamiltonian, TermDict
from kofn.model.problem import Problem
from kofn.model.terms import all_subsets


@dataclass(frozen=True)
class Case:
    """A polynomial as a plain dict, whose energies are worked out here and not by the code under test."""

    terms: TermDict
    n: int
    k: int | None
    spins: bool = False
    fine_scale: float | None = None  # With mixed scales, that of the differences which decide the optimum.
    constraints: tuple[Linear, ...] = ()

    @property
    def slack(self) -> float:
        """Energies this close count as equal."""
        magnitude = sum(map(abs, self.terms.values()))
        return 1e-6 * (self.fine_scale or magnitude) + 1e-15 * magnitude

    def problem(self) -> Problem:
        build = Hamiltonian.from_spin if self.spins else Hamiltonian.from_binary
        return Problem(build(self.terms, self.n), self.k, constraints=self.constraints)

    def keeps_constraints(self, selected: Iterable[int]) -> bool:
        for row in self.constraints:
            total = round(sum(row.coefficients.get(variable, 0.0) for variable in selected), 9)
            if (row.lower is not None and total < row.lower) or (row.upper is not None and total > row.upper):
                return False
        return True

    def feasible_energies(self) -> np.ndarray:
        bits = np.array(list(itertools.product((0, 1), repeat=self.n)))
        bits = bits if self.k is None else bits[bits.sum(axis=1) == self.k]
        bits = bits[[self.keeps_constraints(np.flatnonzero(row)) for row in bits]]
        values = 1 - 2 * bits if self.spins else bits
        parts = (weight * values[:, list(term)].prod(axis=1) for term, weight in self.terms.items())
        return sum(parts, np.zeros(len(bits)))


def _random_terms(seed: int, n: int, order: int, scale: float = 1.0, density: float = 1.0) -> TermDict:
    rng = np.random.default_rng(seed)
    return {
        term: scale * float(rng.normal())
        for size in range(order + 1)
        for term in itertools.combinations(range(n), size)
        if size < 2 or rng.random() < density
    }


def _trap() -> Case:
    """Four variables pay off only all together, so a local search that calls itself a proof is caught."""
    needle = (1, 2, 5, 7)
    terms: TermDict = {(i,): 1.0 if i in needle else 0.01 * i for i in range(8)}
    return Case(terms | dict.fromkeys(itertools.combinations(needle, 2), -0.66), 8, 4)


def _under_penalty(terms: TermDict, n: int, k: int, strength: float) -> Case:
    """`terms` plus strength (sum(x) - k)², so that every coefficient is large."""
    by_order = (strength * k * k, strength * (1 - 2 * k), 2 * strength)
    return Case({term: weight + by_order[len(term)] for term, weight in terms.items()}, n, None, fine_scale=1)


CASES = {
    "no terms": Case({}, 5, 2),
    "one variable": Case({(): 3.0, (0,): -1.0}, 1, None),
    "equal weights": Case(dict.fromkeys(itertools.combinations(range(5), 2), 1.0), 5, 3),
    "a variable in no term": Case({(0,): 1.0, (1,): -1.0, (2,): 2.0, (3,): 0.5, (1, 3): 1.0}, 5, 2),
    "k = 1": Case(_random_terms(1, 5, 2), 5, 1),
    "scaled by 1e-9": Case(_random_terms(2, 6, 2, 1e-9), 6, 3),
    "scaled by 1e9": Case(_random_terms(3, 6, 2, 1e9), 6, 4),
    "cubic": Case(_random_terms(4, 6, 3, density=0.5), 6, 3),
    "cubic without k": Case(_random_terms(5, 6, 3, density=0.4), 6, None),
    "quartic spins without k": Case(_random_terms(6, 5, 2) | {(0, 1, 3, 4): 1.5}, 5, None, spins=True),
    "trap": _trap(),
    "near ties": Case({t: 1 + c for t, c in _random_terms(9, 8, 2, 1e-5).items()}, 8, 4, fine_scale=1e-5),
    "a pair forbidden at 1e10": Case(_random_terms(10, 8, 2) | {(0, 1): 1e10}, 8, 4, fine_scale=1),
    "a penalty of 1e8": _under_penalty(_random_terms(11, 7, 2, 0.1), 7, 3, 1e8),
}


def _tempting(seed: int, n: int, order: int = 2) -> TermDict:
    """The earlier a variable, the more it lowers the energy, so constraints on the first ones bind."""
    return _random_terms(seed, n, order, 0.3) | {(i,): float(i - n) for i in range(n)}


# The best selection without the constraints breaks them in each.
CONSTRAINED = {
    "a budget": Case(
        _tempting(12, 7), 7, 3, constraints=(Linear(dict(enumerate((9, 7, 6, 4, 3, 2, 1))), upper=13),)
    ),
    "a budget met to the last digit": Case(
        _tempting(13, 5), 5, None, constraints=(Linear({0: 0.1, 1: 0.2, 2: 0.3, 3: 0.25, 4: 0.3}, upper=0.3),)
    ),
    "one of each group": Case(
        _tempting(14, 6),
        6,
        None,
        constraints=(Linear({0: 1, 1: 1, 2: 1}, 1, 1), Linear({3: 1, 4: 1, 5: 1}, 1, 1)),
    ),
    "a quota and an indicator, cubic": Case(
        _tempting(15, 6, 3),
        6,
        3,
        constraints=(Linear({2: 1, 3: 1, 4: 1}, 1, 2), Linear({0: 1, 5: -1}, upper=0)),
    ),
    "one feasible selection": Case(
        _tempting(16, 6), 6, None, constraints=(Linear({i: 2**i for i in range(6)}, 44, 44),)
    ),
}
# Each constraint can be kept, but not all three.
INFEASIBLE = Case(
    _random_terms(17, 5, 2), 5, 2, constraints=tuple(Linear({i: 1, (i + 1) % 3: 1}, 1, 1) for i in range(3))
)

# Each of three variables lowers the energy, whatever else is chosen.
EASY = Case(_random_terms(7, 7, 2, 0.1) | {(1,): -2.0, (4,): -2.0, (5,): -2.0}, 7, 3)
# Every selection ties, so only the seed can make two runs agree.
TIED = Case(dict.fromkeys(itertools.combinations(range(8), 2), 1.0), 8, 4)


def slow_problem(n: int) -> Problem:
    """A dense quadratic problem with half of the variables to choose."""
    pairs = all_subsets(n, 2)
    return Problem(Hamiltonian(n, [(pairs, np.random.default_rng(8).normal(size=len(pairs)))]), n // 2)
