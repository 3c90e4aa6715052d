"""What a fixed count makes constant, and the mild penalty that then suffices to steer a sampler."""

import math
from dataclasses import replace

import numpy as np

from kofn.model.hamiltonian import Hamiltonian
from kofn.model.penalties import STRENGTH_MARGIN, linear_penalty, quadratic_penalty, required_k, slopes_at
from kofn.model.problem import Problem
from kofn.model.terms import Terms, all_subsets, constant
from kofn.model.unbalanced import unbalanced_penalty

_ROUNDING = 1e-9
_MILD_SHARE = 0.75  # Of `default_penalty`. Less lets the count drift, and more freezes an annealer.
_GREEDY_STEPS = 20


def active_terms(problem: Problem) -> dict[int, Terms]:
    """The binary terms that can differ between selections: no constant, and no order above k."""
    highest = problem.n if problem.k is None else problem.k
    by_order = problem.hamiltonian.arrays("binary")
    return {order: terms for order, terms in by_order.items() if 1 <= order <= highest}


def centred(problem: Problem) -> Problem:
    """Subtract each order's mean coefficient. No selection of k changes its energy.

    An order above 2 with under half its terms is left alone, since centring would fill it.

    Args:
        problem: One without a k comes back as it is.

    Returns:
        The problem with smaller coefficients of both signs.

    Example:
        >>> problem = Problem(Hamiltonian.from_binary({(0,): 9.0, (1,): 11.0}), k=1)
        >>> centred(problem).hamiltonian.binary_terms()
        {(): 10.0, (0,): -1.0, (1,): 1.0}
    """
    n, k = problem.n, problem.k
    if k is None:
        return problem
    blocks = [constant(problem.hamiltonian.offset)]
    for order, terms in active_terms(problem).items():
        blocks.append(terms)
        possible = math.comb(n, order)
        if order <= 2 or 2 * len(terms.coefficients) >= possible:
            mean = terms.coefficients.sum() / possible
            blocks.append(Terms(all_subsets(n, order), np.full(possible, -mean)))
            blocks.append(constant(mean * math.comb(k, order)))
    return replace(problem, hamiltonian=Hamiltonian(n, blocks), hints={})


def default_penalty(problem: Problem) -> float:
    """The standard deviation over the variables of what each adds to a random selection of k - 1 others.

    A penalty of this size holds the count near k without drowning the differences between variables.

    Raises:
        InputError: If the problem has no k.

    Example:
        >>> default_penalty(Problem(Hamiltonian.from_binary({(0,): 9.0, (1,): 11.0}), k=1))
        1.0
    """
    n, k = problem.n, required_k(problem)
    slopes, variance = np.zeros(n), 0.0
    for order, (indices, coefficients) in active_terms(centred(problem)).items():
        others_chosen = math.comb(k - 1, order - 1) / math.comb(n - 1, order - 1)
        slopes += others_chosen * np.bincount(indices.ravel(), coefficients.repeat(order), n)
        variance += others_chosen * order * float((coefficients**2).sum()) / n
    # Where all variables are alike on average, what one adds still varies with the others chosen.
    typical = math.sqrt(variance)
    return float(slopes.std()) if typical and slopes.std() > _ROUNDING * typical else typical or 1.0


def mild_penalty(problem: Problem, strength: float | None = None) -> Problem:
    """The unconstrained problem that suits a sampler: centred, plus price (Σx - k) + strength (Σx - k)².

    Selections of k keep their energies. Unlike with `quadratic_penalty`, a state with another count may have
    a lower energy. The price is set so that a greedy selection gains as little by adding a variable as by
    dropping one. Each constraint gets such a linear and quadratic term too, with no slack bits
    (Montañez-Barrera et al. 2022).

    Args:
        problem: One with a k or constraints.
        strength: That of the penalty for k. The default is weak enough for a sampler to cross.

    Returns:
        A problem with neither, on the same variables.

    Raises:
        Infeasible: If no selection keeps the constraints.
        InputError: If the problem has nothing to penalise.

    Example:
        >>> problem = Problem(Hamiltonian.from_binary({(0,): 9.0, (1,): 11.0}), k=1)
        >>> mild_penalty(problem, 2.0).hamiltonian.energy([[0, 0], [1, 0], [0, 1], [1, 1]]).tolist()
        [12.0, 9.0, 11.0, 12.0]
    """
    if problem.constraints:
        problem = unbalanced_penalty(problem)
        if problem.k is None:
            return problem
    k = required_k(problem)
    if k in (0, problem.n):
        return quadratic_penalty(problem, strength)
    problem = centred(problem)
    dearest_member, cheapest_outsider = _greedy_margins(problem.hamiltonian, k)
    if strength is None:
        holding = STRENGTH_MARGIN * (dearest_member - cheapest_outsider) / 2
        strength = max(_MILD_SHARE * default_penalty(problem), holding)
    priced = linear_penalty(problem, -(dearest_member + cheapest_outsider) / 2)
    return quadratic_penalty(replace(priced, k=k), strength)


def _greedy_margins(hamiltonian: Hamiltonian, k: int) -> tuple[float, float]:
    """In a greedy selection, the most that a member adds and the least that another variable would."""
    bits = np.zeros(hamiltonian.n, bool)
    for picks in np.array_split(np.arange(k), min(k, _GREEDY_STEPS)):
        costs = np.where(bits, np.inf, slopes_at(hamiltonian, bits))
        bits[np.argsort(costs, kind="stable")[: len(picks)]] = True
    slopes = slopes_at(hamiltonian, bits)
    return float(slopes[bits].max()), float(slopes[~bits].min())
