"""The exact probabilities of a circuit's outcomes, in the terms of the problem."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from kofn.errors import InputError
from kofn.model.centring import mild_penalty
from kofn.model.problem import Problem
from kofn.qaoa.ansatz import Ansatz
from kofn.qaoa.backend import Circuit
from kofn.qaoa.mixers import Mixer, checked_count
from kofn.qaoa.penalties import check_penalty, without_constraints
from kofn.qaoa.space import Space, probabilities_in, run_stoppably
from kofn.qaoa.statevector import check_size, space_for
from kofn.runtime.checks import whole_number
from kofn.runtime.threads import Deadline

_ROUNDING = 1e-15
_CELLS_AT_ONCE = 1 << 22


class Distribution:
    """What measuring a circuit gives. `kofn.qaoa.probabilities` makes one.

    The arrays have an entry for each state that the mixer reaches, and `bits` tells which. Under the X
    mixer, bit q of an entry's position is variable q.

    Attributes:
        probabilities: Of each state.
        energies: The problem's own, without any penalty.
        rounding: Energies that differ by less count as equal.
        feasible: Whether the state keeps k and the constraints.

    Example:
        >>> import kofn
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0,): -1.0}, n=4), k=2)
        >>> at_random = probabilities(problem, [], [])
        >>> at_random.feasible_share, at_random.optimum_share, at_random.mean_energy
        (0.375, 0.1875, -0.5)
    """

    def __init__(self, problem: Problem, space: Space, state: np.ndarray) -> None:
        self._space = space
        self.probabilities = probabilities_in(state)
        self.energies = space.energies(problem.hamiltonian)
        self.energies += problem.hamiltonian.energy(self.bits([0])[0]) - self.energies[0]
        self.rounding = _ROUNDING * space.n * float(np.abs(self.energies).max())
        self.feasible = np.ones(space.size, bool) if problem.k is None else space.has_count(problem.k)
        if problem.constraints:
            states = np.flatnonzero(self.feasible).astype(np.int32)
            parts = 1 + len(states) * (problem.n + len(problem.rows.weights)) // _CELLS_AT_ONCE
            for part in np.array_split(states, parts):
                self.feasible[part] = problem.allows(space.bits(part))
                space.check_stop()

    @cached_property
    def feasible_share(self) -> float:
        """The chance that a shot is feasible."""
        return 1.0 if self.feasible.all() else float(self.probabilities.sum(where=self.feasible))

    @property
    def optimum_share(self) -> float:
        """The chance that a shot is feasible and has the lowest energy of all feasible states."""
        lowest = self.energies.min(where=self.feasible, initial=np.inf)
        is_lowest = self.energies <= lowest + self.rounding
        return min(1.0, float(self.probabilities.sum(where=self.feasible & is_lowest)))

    @property
    def mean_energy(self) -> float | None:
        """Of the feasible shots, or None if there can be none."""
        total = float((self.probabilities * self.energies).sum(where=self.feasible))
        return total / self.feasible_share if self.feasible_share else None

    def bits(self, positions: Sequence[int] | np.ndarray) -> np.ndarray:
        """The states at these positions of the arrays: a row each, with column q for variable q."""
        return self._space.bits(np.arange(self._space.size, dtype=np.int32)[positions])

    def of(self, selected: Iterable[int]) -> float:
        """The probability that a shot has just these variables set."""
        chosen = {whole_number("A selected variable", q, 0, self._space.n - 1) for q in selected}
        position = self._space.number(sorted(chosen))
        return 0.0 if position is None else float(self.probabilities[position])

    def likeliest(self, count: int = 10) -> dict[tuple[int, ...], float]:
        """{selected variables: probability} for the `count` likeliest states, feasible or not."""
        positions = np.argsort(-self.probabilities, kind="stable")[: whole_number("count", count, 0)]
        selections = (tuple(np.flatnonzero(row).tolist()) for row in self.bits(positions))
        return dict(zip(selections, self.probabilities[positions].tolist(), strict=True))


def probabilities(
    problem: Problem,
    gammas: Sequence[float],
    betas: Sequence[float],
    *,
    mixer: Mixer = "x",
    penalty: float | None = None,
    warm_start: Sequence[float] | None = None,
) -> Distribution:
    """Simulate the circuit that the solver `qaoa` runs on a problem, exactly.

    Args:
        problem: Its Hamiltonian is the cost, with `kofn.mild_penalty` for what the mixer does not keep.
        gammas: The cost angle of each layer, as in the solver's `details`.
        betas: The mixer angle of each layer.
        mixer: "x", "xy-ring" or "xy-complete".
        penalty: The strength of (sum(x) - k)² under the X mixer. The default follows the coefficients.
        warm_start: Each variable's chance in the starting state, as in the solver's `details`.

    Returns:
        Each outcome's probability and energy.

    Raises:
        InputError: If the angles do not pair up, or an XY mixer has no k or is given a penalty.
        LimitError: If there are too many outcomes.

    Example:
        >>> import kofn
        >>> problem = kofn.Problem(kofn.Hamiltonian.from_binary({(0,): -1.0}, n=3), k=1)
        >>> outcomes = probabilities(problem, [1.9], [-0.3], mixer="xy-ring")
        >>> round(outcomes.of([0]), 2), outcomes.feasible_share
        (0.73, 1.0)
    """
    ansatz = ansatz_for(problem, mixer, penalty, warm_start)
    circuit = Circuit(ansatz.hamiltonian, gammas, betas, mixer=mixer, k=ansatz.k)

    def simulate(stop: np.ndarray) -> Distribution:
        space = space_for(ansatz, stop)
        state = space.evolve(space.energies(circuit.hamiltonian), circuit.gammas, circuit.betas)
        return Distribution(problem, space, state)

    return run_stoppably(simulate, Deadline(None), "Simulating")


def ansatz_for(
    problem: Problem, mixer: Mixer, penalty: float | None, warm_start: Sequence[float] | None
) -> Ansatz:
    """Plain QAOA's circuit, if the state vector can hold it."""
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a kofn.Problem; got {type(problem).__name__}.")
    check_penalty(mixer, penalty)
    k = checked_count(mixer, problem.n, problem.k)
    check_size(problem.n, k)
    chances = None if warm_start is None else np.asarray(warm_start, float)
    if chances is not None and (chances.shape != (problem.n,) or not ((chances > 0) & (chances < 1)).all()):
        raise InputError(f"warm_start needs a chance between 0 and 1 for each of the {problem.n} variables.")
    problem = without_constraints(problem)
    if k != problem.k:  # The penalty of edge fixing is too weak here: a deep circuit would leave k.
        return Ansatz(mild_penalty(problem, penalty).hamiltonian, warm_start=chances)
    return Ansatz(problem.hamiltonian, mixer, k, chances)
