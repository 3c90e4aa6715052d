"""The C(n, k) selections of k, which an XY mixer never leaves.

The set {c_1 < ... < c_m} has the number C(c_1, 1) + ... + C(c_m, m). A set's faces are the sets with one
member fewer. Summing over faces, one size at a time, turns coefficients into energies, and the same sums in
reverse turn probabilities into correlations. So neither costs more with more terms.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from kofn.errors import LimitError
from kofn.model.hamiltonian import Hamiltonian
from kofn.model.terms import expand
from kofn.qaoa.backend import Term, terms_by_order
from kofn.qaoa.mixers import Mixer, xy_pairs
from kofn.qaoa.space import Space
from kofn.runtime.kernels import is_set, kernel

MAX_SELECTIONS = 16_000_000


def check_selections(n: int, k: int) -> None:
    smaller = min(k, n - k)
    # The first test spares working out a number with a great many digits.
    if smaller > math.log2(MAX_SELECTIONS) or math.comb(n, smaller) > MAX_SELECTIONS:
        raise LimitError(
            f"An XY mixer is simulated on every selection, up to {MAX_SELECTIONS:,} of them (26-choose-13, "
            f"or 140-choose-4); {n:,}-choose-{k:,} has more. Use fewer variables or a smaller k."
        )


class Subspace(Space):
    """For k over n / 2 the sets are of the clear bits, which are fewer. The mixers treat both alike."""

    def __init__(self, n: int, k: int, mixer: Mixer, stop: np.ndarray) -> None:
        check_selections(n, k)
        super().__init__(n, math.comb(n, k), stop)
        self._k, self._inverted, self._members = k, 2 * k > n, min(k, n - k)
        self._pairs = xy_pairs(mixer, n)
        self._leans = np.zeros(len(self._pairs))
        # Row m, column c: C(c, m).
        self._binomials = np.ones((self._members + 1, n + 1), np.int64)
        for above, row in itertools.pairwise(self._binomials):
            row[:] = np.cumsum(above) - above
        self._joined = np.empty((n, math.comb(n, self._members - 1) if self._members else 0), np.int32)
        if self._members:
            _join_faces(self._joined, self._members, self._binomials, stop)
        self.check_stop()

    def warm_start(self, chances: np.ndarray) -> None:
        """Each pair's gate turns about an axis that leans towards its likelier qubit, as the start does."""
        super().warm_start(chances)
        odds = (chances / (1 - chances)) ** (-1 if self._inverted else 1)
        first, second = odds[self._pairs.T]
        self._leans = (first - second) / (first + second)

    def energies(self, hamiltonian: Hamiltonian) -> np.ndarray:
        by_order = hamiltonian.arrays("binary")
        if self._inverted:
            by_order = Hamiltonian(self.n, expand(by_order, 1.0, -1.0)).arrays("binary")
        table = np.zeros(1)
        for size in range(1, self._members + 1):
            # Each order in which the other members can join a term would count it once more.
            table = _sums_of_faces(table / (self._members - size + 1), size, self._binomials, self.stop)
            if size in by_order:
                table[self._numbers(by_order[size].indices)] += by_order[size].coefficients
        self.check_stop()
        return table

    def correlations(self, probabilities: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        """Z_S is the product of 1 - 2x over S, so it needs the chance that each subset of S is all set."""
        values, groups = np.ones(len(terms)), list(terms_by_order(terms, self.n))
        all_set = probabilities
        for size in range(self._members, 0, -1):
            for positions, qubits in groups:
                subsets = itertools.combinations(range(qubits.shape[1]), size)
                chances = sum(all_set[self._numbers(qubits[:, subset])] for subset in subsets)
                values[positions] += (-2.0) ** size * chances
            all_set = _sums_onto_faces(all_set, size, self._binomials, self.stop) / (self._members - size + 1)
        self.check_stop()
        if self._inverted:
            values *= [(-1) ** len(term) for term in terms]
        return values

    def bits(self, states: np.ndarray) -> np.ndarray:
        bits = np.zeros((len(states), self.n), bool)
        for binomials in self._binomials[:0:-1]:
            largest = np.searchsorted(binomials, states, side="right") - 1
            bits[np.arange(len(bits)), largest] = True
            states = states - binomials[largest]
        return bits ^ self._inverted

    def number(self, selected: Sequence[int]) -> int | None:
        if len(selected) != self._k:
            return None
        members = np.flatnonzero(np.isin(np.arange(self.n), selected) ^ self._inverted)
        return int(self._numbers(members[None])[0])

    def has_count(self, k: int) -> np.ndarray:
        return np.full(self.size, k == self._k)

    def mix(self, state: np.ndarray, beta: float) -> None:
        _mix(state, self._joined, self._pairs, self._leans, beta, self.stop)

    def unmix(self, state: np.ndarray, adjoint: np.ndarray, beta: float) -> float:
        return _unmix(state, adjoint, self._joined, self._pairs, self._leans, beta, self.stop)

    def _numbers(self, sets: np.ndarray) -> np.ndarray:
        return self._binomials[np.arange(1, sets.shape[1] + 1), sets].sum(axis=1)


@kernel
def _advance(members: np.ndarray) -> None:
    """Step to the set with the next number."""
    place = 0
    while place + 1 < len(members) and members[place] + 1 == members[place + 1]:
        members[place] = place
        place += 1
    members[place] += 1


@kernel
def _number_faces(faces: np.ndarray, members: np.ndarray, number: int, binomials: np.ndarray) -> None:
    """faces[i] becomes the number of the set without members[i]."""
    for place in range(len(members) - 1, -1, -1):
        faces[place] = number = number - binomials[place + 1, members[place]]
        number += binomials[place, members[place]]


@kernel
def _join_faces(joined: np.ndarray, size: int, binomials: np.ndarray, stop: np.ndarray) -> None:
    """joined[q, face] becomes the number of the face with q added, or -1 if it holds q already."""
    members, faces = np.arange(size), np.empty(size, np.int64)
    for qubit in range(len(joined)):
        if is_set(stop):
            return
        joined[qubit].fill(-1)
    for number in range(binomials[size, -1]):
        if is_set(stop):
            break
        _number_faces(faces, members, number, binomials)
        for place in range(size):
            joined[members[place], faces[place]] = number
        _advance(members)


@kernel
def _sums_of_faces(values: np.ndarray, size: int, binomials: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """For each set of `size`, the sum of its faces' values."""
    members, faces, sums = np.arange(size), np.empty(size, np.int64), np.zeros(binomials[size, -1])
    for number in range(len(sums)):
        if is_set(stop):
            break
        _number_faces(faces, members, number, binomials)
        for place in range(size):
            sums[number] += values[faces[place]]
        _advance(members)
    return sums


@kernel
def _sums_onto_faces(values: np.ndarray, size: int, binomials: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """For each face, the sum of the values of the sets of `size` that hold it."""
    members, faces, sums = np.arange(size), np.empty(size, np.int64), np.zeros(binomials[size - 1, -1])
    for number in range(len(values)):
        if is_set(stop):
            break
        _number_faces(faces, members, number, binomials)
        for place in range(size):
            sums[faces[place]] += values[number]
        _advance(members)
    return sums


@kernel
def _rotate(state: np.ndarray, one: np.uint32, other: np.uint32, cos: float, x: float, z: float) -> None:
    """cos - i (x X + z Z) on the two amplitudes."""
    a, b, c, d = state[0, one], state[1, one], state[0, other], state[1, other]
    state[0, one], state[1, one] = cos * a + x * d + z * b, cos * b - x * c - z * a
    state[0, other], state[1, other] = cos * c + x * b - z * d, cos * d - x * a + z * c


@kernel
def _overlap(adjoint: np.ndarray, left: np.uint32, state: np.ndarray, right: np.uint32) -> float:
    return adjoint[0, left] * state[1, right] - adjoint[1, left] * state[0, right]


@kernel
def _mix(
    state: np.ndarray, joined: np.ndarray, pairs: np.ndarray, leans: np.ndarray, beta: float, stop: np.ndarray
) -> None:
    """A pair's gate rotates every two selections that are one face with either qubit added."""
    cos, sin = np.cos(beta), np.sin(beta)
    for pair in range(len(pairs)):
        if is_set(stop):
            break
        ones, others = joined[pairs[pair, 0]], joined[pairs[pair, 1]]
        x, z = np.sqrt(1 - leans[pair] ** 2), leans[pair]
        for face in range(len(ones)):
            if ones[face] | others[face] >= 0:
                _rotate(state, np.uint32(ones[face]), np.uint32(others[face]), cos, sin * x, sin * z)


@kernel
def _unmix(
    state: np.ndarray,
    adjoint: np.ndarray,
    joined: np.ndarray,
    pairs: np.ndarray,
    leans: np.ndarray,
    beta: float,
    stop: np.ndarray,
) -> float:
    cos, sin, total = np.cos(beta), -np.sin(beta), 0.0
    for pair in range(len(pairs) - 1, -1, -1):
        if is_set(stop):
            break
        ones, others = joined[pairs[pair, 0]], joined[pairs[pair, 1]]
        x, z = np.sqrt(1 - leans[pair] ** 2), leans[pair]
        for face in range(len(ones)):
            if ones[face] | others[face] >= 0:
                one, other = np.uint32(ones[face]), np.uint32(others[face])
                total += x * (_overlap(adjoint, one, state, other) + _overlap(adjoint, other, state, one))
                total += z * (_overlap(adjoint, one, state, one) - _overlap(adjoint, other, state, other))
                _rotate(state, one, other, cos, sin * x, sin * z)
                _rotate(adjoint, one, other, cos, sin * x, sin * z)
    return 2 * total
