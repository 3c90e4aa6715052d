"""Seeded families of hard problems whose optimum is known."""

import math
from typing import Literal, get_args

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.terms import all_subsets, constant
from kofn.runtime.checks import checked_seed, whole_number

Family = Literal["planted-2", "planted-3", "labs", "market-split"]

SMALLEST = 6
_LARGEST = 2000
# The proved optima from n = 6 (Packebusch and Mertens, "Low autocorrelation binary sequences", 2016).
_LABS_OPTIMA = (
    7, 3, 8, 12, 13, 5, 10, 6, 19, 15, 24, 32, 25, 29, 26, 26, 39, 47, 36, 36, 45, 37, 50, 62, 59, 67,
    64, 64, 65, 73, 82, 86, 87, 99, 108, 108, 101, 109, 122, 118, 131, 135, 140, 136, 153, 153, 166, 170,
    175, 171, 192, 188, 197, 205, 218, 226, 235, 207, 208, 240, 257,
)  # fmt: skip


def hard_instance(family: Family, n: int, k: int | None = None, *, seed: int = 0) -> tuple[Problem, float]:
    """A problem that is hard for its size, and its lowest energy.

    Args:
        family: "planted-2", "planted-3", "market-split" or "labs", which has one problem of each size.
        n: Variables: 6 to 2,000, and for "labs" up to 66.
        k: Plant a selection of this many, and make that the problem's k.
        seed: Which problem of the family.

    Returns:
        The problem and its optimum.

    Raises:
        InputError: If there is no such family, or it has no such size.

    Example:
        >>> problem, optimum = hard_instance("planted-3", 12, k=6)
        >>> optimum, kofn.solve(problem, "exact").energy
        (-12.0, -12.0)
    """
    if family not in get_args(Family):
        raise InputError(f"There is no family {family!r}. The families are: {', '.join(get_args(Family))}.")
    if family == "labs":
        if k is not None:
            raise InputError("The family labs takes no k: its optima are known only without one.")
        n = whole_number("The size of labs", n, SMALLEST, SMALLEST + len(_LABS_OPTIMA) - 1)
        return Problem(_autocorrelations(n)), float(_LABS_OPTIMA[n - SMALLEST])

    n = whole_number(f"The size of {family}", n, SMALLEST, _LARGEST)
    rng = np.random.default_rng([checked_seed(seed), n])
    planted = rng.permutation(n) < (n // 2 if k is None else whole_number("k", k, 1, n - 1))
    build = {"planted-2": _wishart, "planted-3": _xorsat, "market-split": _market_split}[family]
    hamiltonian = build(planted, rng)
    return Problem(hamiltonian, k), hamiltonian.energy(planted)


def _wishart(planted: np.ndarray, rng: np.random.Generator) -> Hamiltonian:
    """The squared overlaps with n / 4 Gaussian patterns that are orthogonal to the planted spins.

    This is the Wishart planted ensemble of Hamze et al. (2020), without its constant.
    """
    n = len(planted)
    spins = 1 - 2 * planted
    patterns = rng.normal(size=(math.ceil(n / 4), n))
    patterns -= np.outer((patterns * spins).mean(axis=1), spins)
    couplings = np.einsum("pi,pj->ij", patterns, patterns) / n
    pairs = all_subsets(n, 2)
    return Hamiltonian(n, [(pairs, couplings[*pairs.T])], "spin")


def _xorsat(planted: np.ndarray, rng: np.random.Generator) -> Hamiltonian:
    """n parities of three spins, with each spin in three: 3-regular 3-XORSAT (Jörg et al., 2010).

    Elimination modulo 2 solves it at once, but nothing in its energies leads to the solution.
    """
    n = len(planted)
    while True:
        triples = np.sort([rng.permutation(n) for _ in range(3)], axis=0).T
        if np.diff(triples).all() and len(np.unique(triples, axis=0)) == n:
            return Hamiltonian(n, [(triples, -(1 - 2 * planted)[triples].prod(axis=1))], "spin")


def _market_split(planted: np.ndarray, rng: np.random.Generator) -> Hamiltonian:
    """The squared misses of n / 10 + 1 equations with weights from 0 to 99 (Cornuéjols and Dawande, 1999).

    The right-hand sides are the planted selection's sums.
    """
    n = len(planted)
    weights = rng.integers(100, size=(n // 10 + 1, n))
    sums = weights @ planted
    products = weights.T @ weights
    pairs = all_subsets(n, 2)
    linear = (all_subsets(n, 1), products.diagonal() - 2 * sums @ weights)
    return Hamiltonian(n, [constant(sums @ sums), linear, (pairs, 2 * products[*pairs.T])])


def _autocorrelations(n: int) -> Hamiltonian:
    """The sum of a spin sequence's squared autocorrelations (Bernasconi, 1987)."""
    blocks = []
    for lag in range(1, n):
        first, second = np.indices((n - lag, n - lag)).reshape(2, -1)
        blocks.append((np.column_stack([first, first + lag, second, second + lag]), np.ones(len(first))))
    return Hamiltonian(n, blocks, "spin")
