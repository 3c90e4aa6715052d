"""Angles of low energy, found on the exact simulator."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.ansatz import Ansatz
from kofn.qaoa.mixers import Mixer
from kofn.qaoa.space import Space, probabilities_in, run_stoppably
from kofn.qaoa.statevector import check_size, space_for
from kofn.runtime.checks import whole_number
from kofn.runtime.threads import Deadline, Workers

MAX_DEPTH = 1000
# Later valleys of gamma belong to one Hamiltonian's particular coefficients, and do not transfer.
_LARGEST_GAMMA = 1.5
_FIRST_TRIES = np.array(list(itertools.product((0.2, 0.4, 0.6, 0.8), (-0.15, -0.3, -0.45, -0.6))))
_BINS = 1024
_STATES_AT_ONCE = 1 << 20


def train(
    hamiltonian: Hamiltonian, p: int = 1, *, mixer: Mixer = "x", k: int | None = None, cvar: float = 1.0
) -> tuple[list[float], list[float]]:
    """Find angles of low energy, for a circuit that the state vector can hold.

    Args:
        hamiltonian: The cost. `circuit_hamiltonian` gives the one that edge fixing uses for a problem.
        p: Layers.
        mixer: "x", "xy-ring" or "xy-complete".
        k: The count that an XY mixer keeps.
        cvar: Minimise the mean energy of just this share of the outcomes, the lowest.

    Returns:
        The gammas and the betas, a local minimum.

    Raises:
        InputError: If an argument is out of range, or an XY mixer has no k.
        LimitError: If the circuit is too wide.

    Example:
        >>> gammas, betas = train(Hamiltonian.from_spin({(0, 1): 1.0}))
        >>> round(gammas[0], 2), round(betas[0], 2)
        (0.79, -0.39)
    """
    ansatz, p = Ansatz(hamiltonian, mixer, k), whole_number("p", p, 1, MAX_DEPTH)
    check_size(ansatz.n, ansatz.k)
    if not 0 < cvar <= 1:
        raise InputError(f"cvar must be a share above 0 and at most 1; got {cvar!r}.")
    scaled = run_stoppably(lambda stop: Landscape(ansatz, stop, cvar).trained(p), Deadline(None), "Training")
    return ansatz.angles(scaled)


def train_all(donors: list[Ansatz], p: int, deadline: Deadline) -> list[np.ndarray]:
    """Each donor's scaled angles."""
    with Workers(deadline) as workers:
        return list(
            workers.map(lambda one: Landscape(one, workers.stop).trained(p), donors, "Training donors")
        )


class Landscape:
    """The mean of the lowest share `cvar` of a circuit's energies, in spreads, by its scaled angles.

    Attributes:
        best: The angles of the lowest value so far, at any depth.
        evaluations: Circuits simulated. A gradient adds none.
    """

    def __init__(self, ansatz: Ansatz, stop: np.ndarray, cvar: float = 1.0) -> None:
        self.ansatz, self._cvar = ansatz, cvar
        self.space = space_for(ansatz, stop)
        self.energies = self.space.energies(ansatz.hamiltonian)
        self.energies -= self.energies.mean()
        self._quantiles = _Quantiles(self.energies, self.space) if cvar < 1 else None
        self.best, self._lowest, self.evaluations = np.empty(0), math.inf, 0

    def trained(self, p: int) -> np.ndarray:
        *_, scaled = self.deepening(p)
        return scaled

    def deepening(self, p: int) -> Iterator[np.ndarray]:
        """Trained angles up to depth p: one layer from a grid, then each depth from the last, stretched."""
        scaled = self.descend(min(_FIRST_TRIES, key=self.value), bounded=True)
        yield scaled
        while (depth := len(scaled) // 2) < p:
            deeper = min(p, max(depth + 1, 3 * depth // 2))
            known, wanted = np.linspace(0, 1, depth), np.linspace(0, 1, deeper)
            stretched = np.concatenate([np.interp(wanted, known, half) for half in np.split(scaled, 2)])
            idle_layers = np.pad(scaled.reshape(2, depth), [(0, 0), (0, deeper - depth)]).ravel()
            scaled = self.descend(stretched, bounded=True)
            if len(self.best) < len(scaled):  # It fell into a valley above the shallower circuit.
                scaled = self.descend(idle_layers, bounded=True)
            yield scaled

    def descend(self, start: np.ndarray, *, bounded: bool = False) -> np.ndarray:
        from scipy.optimize import minimize

        p = len(start) // 2
        bounds = [(0, _LARGEST_GAMMA)] * p + [(-np.pi / 2, np.pi / 2)] * p if bounded else None
        options = {"ftol": 1e-5, "maxiter": 200}
        return minimize(self.with_gradient, start, jac=True, method="SLSQP", bounds=bounds, options=options).x

    def value(self, scaled: np.ndarray) -> float:
        return self._evaluate(scaled)[0]

    def with_gradient(self, scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, state, observable = self._evaluate(scaled)
        gradient = self.space.gradient(state, observable, self.energies, *self.ansatz.angles(scaled))
        return value, gradient * self.ansatz.units(len(scaled) // 2) / self.ansatz.spread

    def _evaluate(self, scaled: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, the final state, and the diagonal observable whose mean the value is."""
        state = self.space.evolve(self.energies, *self.ansatz.angles(scaled))
        probabilities, observable = probabilities_in(state), self.energies
        if self._quantiles is not None:
            # CVaR is the largest mean of t + min(E - t, 0) / share over t, and that t is the quantile.
            quantile = self._quantiles.at(self._cvar, probabilities)
            observable = quantile + np.minimum(self.energies - quantile, 0) / self._cvar
        value = float(np.einsum("i,i", probabilities, observable)) / self.ansatz.spread
        self.evaluations += 1
        if value < self._lowest:
            self.best, self._lowest = scaled.copy(), value
        return value, state, observable


class _Quantiles:
    """Of the energies, under any probabilities. A whole sort would take seconds that no clock stops."""

    def __init__(self, energies: np.ndarray, space: Space) -> None:
        edges = np.sort(np.random.default_rng(0).choice(energies, _BINS))
        self._energies, self._bins = energies, np.empty(len(energies), np.uint16)
        for start in range(0, len(energies), _STATES_AT_ONCE):
            part = slice(start, start + _STATES_AT_ONCE)
            self._bins[part] = np.searchsorted(edges, energies[part])
            space.check_stop()

    def at(self, share: float, probabilities: np.ndarray) -> float:
        totals = np.r_[0, np.cumsum(np.bincount(self._bins, probabilities))]
        wanted = share * totals[-1]
        holder = np.searchsorted(totals, wanted) - 1
        members = np.flatnonzero(self._bins == holder)
        members = members[np.argsort(self._energies[members])]
        place = np.searchsorted(np.cumsum(probabilities[members])[:-1], wanted - totals[holder])
        return float(self._energies[members[place]])
