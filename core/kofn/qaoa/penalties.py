"""The two penalties: a mild one that steers the circuit, and a sufficient one for the finisher."""

import math
from dataclasses import replace

import numpy as np

from kofn.errors import InputError
from kofn.model.centring import active_terms, centred, default_penalty
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.penalties import STRENGTH_MARGIN, quadratic_penalty
from kofn.model.problem import Problem
from kofn.model.unbalanced import unbalanced_penalty
from kofn.qaoa.fixings import Fixings
from kofn.qaoa.mixers import Mixer, checked_count


def circuit_hamiltonian(problem: Problem, penalty: float | None = None, *, mixer: Mixer = "x") -> Hamiltonian:
    """The cost in the first round of edge fixing. Without constraints, every selection of k keeps its energy.

    Args:
        problem: With a k it is centred, unless that would only add gates to a sparse XY circuit.
            Constraints become penalties as in `kofn.mild_penalty`.
        penalty: The strength of the (sum(x) - k)² that the X mixer needs; by default `default_penalty`.
        mixer: "x", "xy-ring" or "xy-complete".

    Returns:
        A Hamiltonian in spin form.

    Raises:
        InputError: If an XY mixer has no k, or is given a penalty.

    Example:
        >>> circuit_hamiltonian(Problem(Hamiltonian(2), k=1), penalty=2.0).spin_terms()
        {(): 1.0, (0, 1): 1.0}
    """
    check_penalty(mixer, penalty)
    problem = without_constraints(problem)
    if checked_count(mixer, problem.n, problem.k) is not None:
        if 2 * problem.hamiltonian.count_terms("spin").get(2, 0) >= math.comb(problem.n, 2):
            problem = centred(problem)
    elif problem.k is not None:
        problem = quadratic_penalty(centred(problem), penalty_in_use(problem, penalty, mixer))
    return Hamiltonian(problem.n, problem.hamiltonian.arrays("spin").values(), "spin")


def without_constraints(problem: Problem) -> Problem:
    return unbalanced_penalty(problem) if problem.constraints else problem


def penalty_in_use(problem: Problem, penalty: float | None, mixer: Mixer) -> float | None:
    if problem.k is None or mixer != "x":
        return None
    return default_penalty(problem) if penalty is None else penalty


def check_penalty(mixer: Mixer, penalty: float | None) -> None:
    if penalty is not None and mixer != "x":
        raise InputError(f"The mixer {mixer} keeps the count itself, so it takes no penalty; got {penalty}.")


def finishing_problem(problem: Problem, fixings: Fixings, witness: np.ndarray) -> Problem:
    """The problem on the free variables. Its minima are the best feasible selections that obey `fixings`."""
    rest = fixings.unpinned(problem)
    if fixings.only_pins:
        return replace(rest, hints={})
    if problem.constraints:
        return fixings.with_pairs(problem)
    if rest.k is not None:
        rest = centred(rest)
        bits = np.delete(witness, list(fixings.pinned))
        rest = quadratic_penalty(rest, _strength_to_beat(rest, bits))
    return Problem(fixings.substitute(rest.hamiltonian))


def _strength_to_beat(problem: Problem, witness: np.ndarray) -> float:
    """A strength at which every state with the wrong count lies above the witness.

    The usual argument, that one flip towards k always pays, fails here: a fixing may forbid that flip.
    """
    n, hamiltonian = problem.n, problem.hamiltonian
    lowest = np.zeros(n + 1)  # By count: m variables hold at most C(m, order) terms of an order.
    for order, (_, coefficients) in hamiltonian.arrays("binary").items():
        sums = np.r_[0, np.cumsum(np.sort(coefficients).clip(max=0) if order else coefficients)]
        lowest += sums[[min(math.comb(count, order), len(coefficients)) for count in range(n + 1)]]
    distances = np.arange(n + 1) - witness.sum()
    wrong = distances != 0
    needed = ((hamiltonian.energy(witness) - lowest[wrong]) / distances[wrong] ** 2).max()
    largest = max((np.abs(terms.coefficients).max() for terms in active_terms(problem).values()), default=1)
    return STRENGTH_MARGIN * float(max(needed, largest))
