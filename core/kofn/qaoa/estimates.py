"""What edge fixing would cost on a quantum computer, and where it would pay (Q4Bio Eq. 17-25)."""

import math
from dataclasses import dataclass

import numpy as np

from kofn.errors import InputError
from kofn.qaoa.costs import Growth, QuantumCost
from kofn.qaoa.recursion import DEFAULT_ROUNDS
from kofn.runtime.checks import whole_number

MAX_VARIABLES = 10_000


@dataclass(frozen=True)
class Estimate:
    """One problem size. Shots and the time of a shot and of a round are those of the first round.

    Attributes:
        quantum_seconds: All the rounds.
        hybrid_seconds: All the rounds, and the classical solver on what is left. None without a growth.
        classical_seconds: The classical solver alone. None without a growth.

    Example:
        >>> size = estimate(40, QuantumCost())
        >>> size.shots, size.hybrid_seconds
        (295111, None)
    """

    variables: int
    rounds: int
    shots: int
    shot_seconds: float
    round_seconds: float
    quantum_seconds: float
    hybrid_seconds: float | None
    classical_seconds: float | None


def estimate(
    variables: int,
    cost: QuantumCost,
    growth: Growth | None = None,
    *,
    rounds: int | None = None,
    cutoff: int | None = None,
) -> Estimate:
    """The cost of edge fixing at one size.

    Args:
        variables: The size of the problem.
        cost: The quantum computer and its circuits.
        growth: The classical solver that finishes, and that is the rival.
        rounds: Edges to fix; 4 by default.
        cutoff: Instead of `rounds`, fix edges until this many variables are left.

    Returns:
        The shots and the times.

    Raises:
        InputError: If a number is out of range, or both `rounds` and `cutoff` are given.

    Example:
        >>> round(estimate(40, QuantumCost(), rounds=1).quantum_seconds)
        1889
    """
    n = whole_number("The number of variables", variables, 1, MAX_VARIABLES)
    left = int(_variables_left(np.array(n), rounds, cutoff))
    quantum = math.fsum(map(cost.round_seconds, range(left + 1, n + 1)))
    return Estimate(
        variables=n,
        rounds=n - left,
        shots=cost.shots(n),
        shot_seconds=cost.shot_seconds(n),
        round_seconds=cost.round_seconds(n),
        quantum_seconds=quantum,
        hybrid_seconds=quantum + growth.seconds(left) if growth else None,
        classical_seconds=growth.seconds(n) if growth else None,
    )


def crossover(
    cost: QuantumCost, growth: Growth, *, rounds: int | None = None, cutoff: int | None = None
) -> int | None:
    """The size from which edge fixing and a classical finish always beat the classical solver alone.

    Args:
        cost: The quantum computer and its circuits.
        growth: The classical solver.
        rounds: Edges to fix; 4 by default.
        cutoff: Instead of `rounds`, fix edges until this many variables are left.

    Returns:
        A number of variables, or None if the hybrid is still the slower at 10,000.

    Raises:
        InputError: If a number is out of range, or both `rounds` and `cutoff` are given.

    Example:
        >>> crossover(QuantumCost(), Growth(scale=1e-4, rate=0.3))
        67
    """
    sizes = np.arange(1, MAX_VARIABLES + 1)
    left = _variables_left(sizes, rounds, cutoff)
    down_to_none = np.cumsum([0, *map(cost.round_seconds, sizes.tolist())])
    with np.errstate(divide="ignore"):  # In logarithms, since the classical time overflows.
        saved = math.log(growth.scale) + growth.rate * sizes + np.log(-np.expm1(growth.rate * (left - sizes)))
        wins = np.log(down_to_none[sizes] - down_to_none[left]) < saved
    return int(sizes[~wins].max(initial=0)) + 1 if wins[-1] else None


def _variables_left(sizes: np.ndarray, rounds: int | None, cutoff: int | None) -> np.ndarray:
    if cutoff is None:
        fixed = whole_number("rounds", DEFAULT_ROUNDS if rounds is None else rounds, 1, MAX_VARIABLES)
        return np.maximum(sizes - fixed, 0)
    if rounds is not None:
        raise InputError(f"Give rounds or cutoff, not both; got {rounds} and {cutoff}.")
    return np.minimum(sizes, whole_number("cutoff", cutoff, 0, MAX_VARIABLES))
