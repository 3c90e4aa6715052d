"""Ways to turn "exactly k", and constraints, into terms, and to get back to exactly k."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.problem import Problem
from kofn.model.slack import slack_penalty
from kofn.model.terms import Terms, all_subsets, constant

# A strength that only equals its bound would let a forbidden state tie with the optimum.
STRENGTH_MARGIN = 1.05


def sufficient_strength(hamiltonian: Hamiltonian) -> float:
    """A strength at which every minimum of the quadratic penalty form has exactly k bits set.

    It exceeds what any one flip can change. A state that is d away from k is d flips from a feasible
    one and pays for d² of them.

    Example:
        >>> sufficient_strength(Hamiltonian.from_binary({(0,): -1.0, (0, 1): -1.0}))
        2.1
    """
    highest, lowest = np.zeros((2, hamiltonian.n))
    for order, (indices, coefficients) in hamiltonian.arrays("binary").items():
        for column in indices.T:
            np.add.at(highest, column, coefficients if order == 1 else coefficients.clip(min=0))
            np.add.at(lowest, column, coefficients if order == 1 else coefficients.clip(max=0))
    return STRENGTH_MARGIN * float(max(highest.max(initial=0), -lowest.min(initial=0))) or 1.0


def overriding_strength(hamiltonian: Hamiltonian) -> float:
    """More than any two energies differ. Under constraints, a feasible state may be any distance away."""
    blocks = [terms for order, terms in hamiltonian.arrays("binary").items() if order]
    return STRENGTH_MARGIN * sum(float(np.abs(terms.coefficients).sum()) for terms in blocks) or 1.0


def with_energy(problem: Problem, hamiltonian: Hamiltonian) -> Problem:
    """The problem with this energy, which may have further variables after the problem's own."""
    names = problem.names if hamiltonian.n == problem.n else None
    return replace(problem, hamiltonian=hamiltonian, names=names, hints={})


def quadratic_penalty(problem: Problem, strength: float | None = None) -> Problem:
    """The unconstrained problem H + strength (sum(x) - k)², with a like term for each constraint.

    Args:
        problem: One with a k or constraints.
        strength: The default is provably enough, and so strong that it freezes a sampler; see `mild_penalty`.

    Returns:
        A problem with neither, on the same variables and then the slack bits of any inequalities.

    Raises:
        InputError: If the problem has nothing to penalise.
        LimitError: If a constraint's weights have too many digits for slack bits.

    Example:
        >>> quadratic_penalty(Problem(Hamiltonian(2), k=1), 3.0).hamiltonian.binary_terms()
        {(): 3.0, (0,): -3.0, (1,): -3.0, (0, 1): 6.0}
    """
    if problem.constraints:
        if strength is None:
            strength = overriding_strength(problem.hamiltonian)
        counted = replace(problem, constraints=())
        if problem.k is not None:
            counted = quadratic_penalty(counted, strength)
        return with_energy(counted, counted.hamiltonian + slack_penalty(problem, strength))
    k = required_k(problem)
    if strength is None:
        strength = sufficient_strength(problem.hamiltonian)
    return _with_uniform_terms(problem, strength * k * k, strength * (1 - 2 * k), 2 * strength)


def linear_penalty(problem: Problem, strength: float) -> Problem:
    """The unconstrained problem H + strength (sum(x) - k).

    Args:
        problem: One with a k.
        strength: It must be tuned, may be negative, and may not exist.

    Returns:
        A problem without a k, and with no new coupling.

    Raises:
        InputError: If the problem has no k.

    Example:
        >>> linear_penalty(Problem(Hamiltonian(2), k=1), 3.0).hamiltonian.binary_terms()
        {(): -3.0, (0,): 3.0, (1,): 3.0}
    """
    return _with_uniform_terms(problem, -strength * required_k(problem), strength)


def required_k(problem: Problem) -> int:
    if problem.k is None:
        raise InputError("This needs a problem with a k, and this problem has none.")
    return problem.k


def _with_uniform_terms(problem: Problem, offset: float, *by_order: float) -> Problem:
    blocks = [constant(offset)]
    for order, coefficient in enumerate(by_order, start=1):
        subsets = all_subsets(problem.n, order)
        blocks.append(Terms(subsets, np.full(len(subsets), coefficient)))
    return replace(problem, hamiltonian=problem.hamiltonian + Hamiltonian(problem.n, blocks), k=None)


def repair_count(problem: Problem, selected: Iterable[int]) -> list[int]:
    """Add or drop one variable at a time, the cheapest first, until exactly k are selected.

    Args:
        problem: One with a k.
        selected: Any number of its variables.

    Returns:
        k variables, sorted.

    Raises:
        InputError: If the problem has no k.

    Example:
        >>> repair_count(Problem(Hamiltonian.from_binary({(0,): 1.0, (1,): 2.0, (2,): -1.0}), k=2), [1])
        [1, 2]
    """
    k = required_k(problem)
    bits = np.isin(np.arange(problem.n), list(selected))
    while (count := bits.sum()) != k:
        slopes = slopes_at(problem.hamiltonian, bits)
        cost = np.where(bits, np.inf, slopes) if count < k else np.where(bits, -slopes, np.inf)
        bits[np.argmin(cost)] ^= True
    return np.flatnonzero(bits).tolist()


def slopes_at(hamiltonian: Hamiltonian, bits: np.ndarray) -> np.ndarray:
    """For each variable, the energy with it set less the energy with it clear."""
    slopes = np.zeros(hamiltonian.n)
    for indices, coefficients in hamiltonian.arrays("binary").values():
        clear = ~bits[indices]
        others_set = clear.sum(axis=1, keepdims=True) == clear
        rows = np.nonzero(others_set)[0]
        slopes += np.bincount(indices[others_set], coefficients[rows], hamiltonian.n)
    return slopes
