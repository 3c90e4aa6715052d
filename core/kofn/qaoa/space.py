"""Exact simulation over the basis states that a mixer can reach.

A state is a (2, size) array: the real parts of the amplitudes, and then the imaginary ones.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from kofn.errors import InputError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.terms import all_subsets
from kofn.qaoa.backend import OutOfTime, Term
from kofn.runtime.kernels import kernel
from kofn.runtime.threads import Deadline, Workers

Outcome = TypeVar("Outcome")

_SINE_SERIES = tuple((-1) ** power / math.factorial(2 * power + 1) for power in reversed(range(10)))
_COSINE_SERIES = tuple((-1) ** power / math.factorial(2 * power) for power in reversed(range(11)))


class Space(ABC):
    """The basis states of `n` qubits that one mixer reaches, numbered from 0.

    Attributes:
        stop: The flag of the `Workers` that run it. Once it is set, the methods raise `OutOfTime`.
    """

    def __init__(self, n: int, size: int, stop: np.ndarray) -> None:
        self.n = n
        self.size = size
        self.stop = stop
        self._start: np.ndarray | float = size**-0.5

    def warm_start(self, chances: np.ndarray) -> None:
        """Start where qubit q is set with the chance chances[q]. A subclass turns its mixer to match."""
        halved_log_odds = np.log(chances / (1 - chances)) / 2
        logs = self.energies(Hamiltonian(self.n, [(all_subsets(self.n, 1), halved_log_odds)]))
        amplitudes = np.exp(logs - logs.max())
        self._start = amplitudes / np.sqrt(np.square(amplitudes).sum())

    @abstractmethod
    def energies(self, hamiltonian: Hamiltonian) -> np.ndarray:
        """Of every state, less some constant."""

    @abstractmethod
    def correlations(self, probabilities: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        """<Z_S> for each term S. It may overwrite `probabilities`."""

    @abstractmethod
    def bits(self, states: np.ndarray) -> np.ndarray:
        """A row for each of the numbered states, with column q for qubit q."""

    @abstractmethod
    def number(self, selected: Sequence[int]) -> int | None:
        """Of the state with just these distinct qubits set, or None if it is outside the space."""

    @abstractmethod
    def has_count(self, k: int) -> np.ndarray:
        """Whether each state has k bits set."""

    @abstractmethod
    def mix(self, state: np.ndarray, beta: float) -> None:
        """Apply the mixer."""

    @abstractmethod
    def unmix(self, state: np.ndarray, adjoint: np.ndarray, beta: float) -> float:
        """Undo the mixer in both states, and return the derivative of 2 Re <adjoint|state> by beta."""

    def evolve(self, energies: np.ndarray, gammas: Sequence[float], betas: Sequence[float]) -> np.ndarray:
        """The state after the layers, from equal amplitudes or a warm start."""
        state = np.zeros((2, self.size))
        state[0] = self._start
        for gamma, beta in zip(gammas, betas, strict=True):
            _turn_phases(state[0], state[1], energies, gamma)
            self.mix(state, beta)
            self.check_stop()
        if np.isnan(state[0].sum()):
            raise InputError(f"The gammas {list(gammas)} are too large: the phases overflow.")
        return state

    def gradient(
        self,
        state: np.ndarray,
        observable: np.ndarray,
        energies: np.ndarray,
        gammas: Sequence[float],
        betas: Sequence[float],
    ) -> np.ndarray:
        """Of a diagonal observable's mean, by the gammas and then the betas. It uses up the final `state`.

        Running the circuit backwards on the state and on its image under the observable gives every
        derivative for the price of a few simulations, whatever the depth.
        """
        adjoint, by_angle = state * observable, np.empty((2, len(gammas)))
        for layer in reversed(range(len(gammas))):
            by_angle[1, layer] = self.unmix(state, adjoint, betas[layer])
            by_angle[0, layer] = _phase_derivative(state, adjoint, energies)
            self.check_stop()
            if layer:
                for real, imaginary in (state, adjoint):
                    _turn_phases(real, imaginary, energies, -gammas[layer])
        return by_angle.ravel()

    def check_stop(self) -> None:
        if self.stop[0]:
            raise OutOfTime("The time limit was reached before the simulation ended.")


def probabilities_in(state: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", state, state)


def run_stoppably(work: Callable[[np.ndarray], Outcome], deadline: Deadline, label: str) -> Outcome:
    """`work(stop)` on a thread of its own, so that the deadline and Ctrl-C are seen."""
    with Workers(deadline) as workers:
        (outcome,) = workers.map(work, [workers.stop], label)
    return outcome


@kernel
def _turn_phases(real: np.ndarray, imaginary: np.ndarray, energies: np.ndarray, gamma: float) -> None:
    """Multiply by exp(-i gamma E). Unlike the library's sine, series in the half angle are vectorised."""
    to_turns = gamma / (2 * np.pi)
    for index in range(len(energies)):
        turns = to_turns * energies[index]
        half = np.pi * (turns - np.rint(turns))
        half_sin = half_cos = 0.0
        for term in range(len(_SINE_SERIES)):
            half_sin = half_sin * (half * half) + _SINE_SERIES[term]
        for term in range(len(_COSINE_SERIES)):
            half_cos = half_cos * (half * half) + _COSINE_SERIES[term]
        half_sin *= half
        cos, sin = 1 - 2 * half_sin * half_sin, 2 * half_sin * half_cos
        a, b = real[index], imaginary[index]
        real[index], imaginary[index] = a * cos + b * sin, b * cos - a * sin


@kernel
def _phase_derivative(state: np.ndarray, adjoint: np.ndarray, energies: np.ndarray) -> float:
    total = 0.0
    for index in range(len(energies)):
        total += energies[index] * (adjoint[0, index] * state[1, index] - adjoint[1, index] * state[0, index])
    return 2 * total
