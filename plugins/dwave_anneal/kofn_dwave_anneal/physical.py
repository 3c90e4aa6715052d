"""Lays a quadratic model onto chains of qubits, and reads the chains back."""

from dataclasses import replace

import numpy as np

from kofn_dwave_anneal.devices import Device, Program
from kofn_dwave_anneal.searches import Chains

_HEADROOM = 1 + 1e-9  # Rounding must not carry a value past the end of its range.


class Layout:
    """Which qubits and couplers carry each variable and each of `pairs`. One serves every program."""

    def __init__(self, device: Device, chains: Chains, pairs: np.ndarray) -> None:
        self.device = device
        self.lengths = np.array([len(chain) for chain in chains])
        self._qubits = np.concatenate(chains)
        self._owners = np.arange(len(chains)).repeat(self.lengths)
        self._starts = np.cumsum(self.lengths) - self.lengths
        self._pairs = pairs
        position = {qubit: place for place, qubit in enumerate(self._qubits.tolist())}
        row_of = {(i, j): row for row, (i, j) in enumerate(pairs.tolist())}
        owners = self._owners.tolist()
        links, couplers = [], []
        for qubit, here in position.items():
            for there in sorted(position[other] for other in device.graph[qubit] if other in position):
                if here < there and owners[here] == owners[there]:
                    links.append((here, there))
                elif (owners[here], owners[there]) in row_of:
                    couplers.append((here, there, row_of[owners[here], owners[there]]))
        self._links = np.array(links, int).reshape(-1, 2)
        table = np.array(couplers, int).reshape(-1, 3)
        self._couplers, self._rows = table[:, :2], table[:, 2]

    def program(self, linear: np.ndarray, weights: np.ndarray, rest: np.ndarray, strength: float) -> Program:
        """The binary model with these coefficients, on spins 2x - 1 and scaled to fill the device's ranges.

        Each coupling is written as w (x_i - rest_i)(x_j - rest_j) and the remainder is spread evenly
        along the chains. So with its neighbours at `rest`, every qubit of a chain feels the same field,
        and a weak chain holds. A `rest` of 1/2 is the usual spin form, and 0 the binary form.
        """
        size = len(self._qubits)
        shares = (weights / np.bincount(self._rows, minlength=len(weights)))[self._rows]
        partners = rest[self._owners[self._couplers[:, ::-1]]]
        local = np.bincount(self._couplers.ravel(), (shares[:, None] * (0.5 - partners)).ravel(), size)
        pulls = (weights[:, None] * rest[self._pairs[:, ::-1]]).ravel()
        even = (linear + np.bincount(self._pairs.ravel(), pulls, len(linear))) / self.lengths
        program = Program(
            self._qubits,
            (local + even[self._owners]) / 2,
            np.concatenate([self._couplers, self._links]),
            np.concatenate([shares / 4, np.full(len(self._links), -strength)]),
        )
        scale = _HEADROOM * self.device.load(program) or 1.0
        return replace(program, fields=program.fields / scale, couplings=program.couplings / scale)

    def read(self, spins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each read's bits, and its number of broken chains. A tied chain follows its first qubit."""
        votes = np.add.reduceat(spins.astype(np.int32), self._starts, axis=1)
        broken = (np.abs(votes) != self.lengths).sum(axis=1)
        bits = np.where(votes == 0, spins[:, self._starts], votes) > 0
        return bits, broken
