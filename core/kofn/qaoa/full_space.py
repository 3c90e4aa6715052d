"""All 2^n basis states, under the X mixer.

The cost layer is diagonal, and one Walsh-Hadamard transform of the coefficients gives its diagonal. The
same transform of the probabilities gives every correlation at once. So the cost is n 2^n a layer, however
many terms there are.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from kofn.errors import LimitError
from kofn.model.hamiltonian import Hamiltonian
from kofn.qaoa.backend import Term, terms_by_order
from kofn.qaoa.space import Space
from kofn.runtime.kernels import is_set, kernel

MAX_QUBITS = 26
# Qubits below this are swept within a stretch of amplitudes that stays in the cache.
_NEAR_QUBITS = 11


def check_width(qubits: int) -> None:
    if qubits > MAX_QUBITS:
        raise LimitError(
            f"The state vector takes up to {MAX_QUBITS} qubits; got {qubits:,}. Use fewer variables, an XY "
            "mixer if k is small, or hrqaoa at p = 1, whose sampling simulator takes any number."
        )


class FullSpace(Space):
    """Bit q of a state's number is qubit q."""

    def __init__(self, n: int, stop: np.ndarray) -> None:
        check_width(n)
        super().__init__(n, 1 << n, stop)
        self._tilts = np.empty(0)

    def warm_start(self, chances: np.ndarray) -> None:
        """The mixer is X in a basis that is tilted, qubit by qubit, until the start is |+...+>."""
        super().warm_start(chances)
        self._tilts = np.arcsin(np.sqrt(chances)) - np.pi / 4

    def energies(self, hamiltonian: Hamiltonian) -> np.ndarray:
        table = np.zeros(self.size)
        for order, (indices, coefficients) in hamiltonian.arrays("spin").items():
            if order:
                table[(1 << indices.astype(np.int64)).sum(axis=1)] = coefficients
        _transform(table, self.stop)
        self.check_stop()
        return table

    def correlations(self, probabilities: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        masks = np.empty(len(terms), np.int64)
        for positions, qubits in terms_by_order(terms, self.n):
            masks[positions] = (1 << qubits).sum(axis=1)
        _transform(probabilities, self.stop)
        self.check_stop()
        return probabilities[masks]

    def bits(self, states: np.ndarray) -> np.ndarray:
        return (states[:, None] >> np.arange(self.n) & 1).astype(bool)

    def number(self, selected: Sequence[int]) -> int:
        return sum(1 << qubit for qubit in selected)

    def has_count(self, k: int) -> np.ndarray:
        return np.bitwise_count(np.arange(self.size, dtype=np.uint32)) == k

    def mix(self, state: np.ndarray, beta: float) -> None:
        with self._tilted(state):
            _mix_all(state[0], state[1], beta, self.stop)

    def unmix(self, state: np.ndarray, adjoint: np.ndarray, beta: float) -> float:
        with self._tilted(state), self._tilted(adjoint):
            derivative = _flip_overlap(adjoint[0], state[1], self.stop)
            derivative -= _flip_overlap(adjoint[1], state[0], self.stop)
            for real, imaginary in (state, adjoint):
                _mix_all(real, imaginary, -beta, self.stop)
        return 2 * derivative

    @contextmanager
    def _tilted(self, state: np.ndarray) -> Iterator[None]:
        _tilt(state.reshape(-1), -self._tilts, self.stop)
        yield
        _tilt(state.reshape(-1), self._tilts, self.stop)


@kernel
def _tilt(table: np.ndarray, angles: np.ndarray, stop: np.ndarray) -> None:
    """A real rotation of qubit q by angles[q], which treats the real and the imaginary half alike."""
    for qubit in range(len(angles)):
        if is_set(stop):
            break
        stride = np.uint64(1 << qubit)
        cos, sin = np.cos(angles[qubit]), np.sin(angles[qubit])
        for block in range(np.uint64(0), np.uint64(len(table)), stride + stride):
            for low in range(block, block + stride):
                first, second = table[low], table[low + stride]
                table[low], table[low + stride] = cos * first - sin * second, sin * first + cos * second


@kernel
def _butterflies(table: np.ndarray, step: int, stop: np.ndarray) -> None:
    """Sums and differences along every qubit from the one of stride `step` up."""
    size, stride = np.uint64(len(table)), np.uint64(step)
    while stride < size and not is_set(stop):
        for block in range(np.uint64(0), size, stride + stride):
            for low in range(block, block + stride):
                first, second = table[low], table[low + stride]
                table[low], table[low + stride] = first + second, first - second
        stride += stride


@kernel
def _transform(table: np.ndarray, stop: np.ndarray) -> None:
    near = min(len(table), 1 << _NEAR_QUBITS)
    for start in range(0, len(table), near):
        _butterflies(table[start : start + near], 1, stop)
    _butterflies(table, near, stop)


@kernel
def _mix(real: np.ndarray, imaginary: np.ndarray, beta: float, step: int, stop: np.ndarray) -> None:
    """exp(-i beta X) on every qubit from the one of stride `step` up."""
    size, stride = np.uint64(len(real)), np.uint64(step)
    cos, sin = np.cos(beta), np.sin(beta)
    while stride < size and not is_set(stop):
        for block in range(np.uint64(0), size, stride + stride):
            for low in range(block, block + stride):
                first, second = real[low], imaginary[low + stride]
                real[low], imaginary[low + stride] = cos * first + sin * second, cos * second - sin * first
            for low in range(block, block + stride):
                first, second = real[low + stride], imaginary[low]
                real[low + stride], imaginary[low] = cos * first + sin * second, cos * second - sin * first
        stride += stride


@kernel
def _mix_all(real: np.ndarray, imaginary: np.ndarray, beta: float, stop: np.ndarray) -> None:
    near = min(len(real), 1 << _NEAR_QUBITS)
    for start in range(0, len(real), near):
        _mix(real[start : start + near], imaginary[start : start + near], beta, 1, stop)
    _mix(real, imaginary, beta, near, stop)


@kernel
def _flip_overlap(left: np.ndarray, right: np.ndarray, stop: np.ndarray) -> float:
    """<left| sum X |right> for real vectors, a stretch at a time."""
    size = np.uint64(len(left))
    near = min(size, np.uint64(1 << _NEAR_QUBITS))
    flipped, total = np.empty(near), 0.0
    for start in range(np.uint64(0), size, near):
        if is_set(stop):
            break
        flipped.fill(0.0)
        stride = np.uint64(1)
        while stride < size:
            run = min(stride, near)
            if run < 8:  # Too short for a loop of its own.
                for offset in range(near):
                    flipped[offset] += right[(start + offset) ^ stride]
            else:
                for block in range(np.uint64(0), near, run):
                    source = (start + block) ^ stride
                    for offset in range(run):
                        flipped[block + offset] += right[source + offset]
            stride += stride
        for offset in range(near):
            total += left[start + offset] * flipped[offset]
    return total
