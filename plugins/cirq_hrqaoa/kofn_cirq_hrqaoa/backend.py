"""Correlations from Cirq's state vector simulator."""

from collections.abc import Mapping, Sequence
from typing import Any

import cirq
import numpy as np

import kofn
from kofn_cirq_hrqaoa.circuits import qaoa_operations

MAX_QUBITS = 24


class CirqBackend(kofn.qaoa.Backend):
    """Simulates each circuit once, and draws all the shots from its final state.

    That holds with measurements inside the circuit too, since every outcome leads to the same state.
    """

    mixers = ("x", "xy-ring", "xy-complete")

    def __init__(self, shots: int, phasor: str) -> None:
        self._shots, self._phasor = shots, phasor
        self._deadline = kofn.Deadline(None)
        self._total_shots = 0

    def begin(self, plan: kofn.qaoa.Plan) -> None:
        self._deadline = plan.deadline
        if plan.evaluations:
            _check_width(plan.qubits, 0)

    def correlations(
        self, circuit: kofn.qaoa.Circuit, terms: Sequence[kofn.qaoa.Term], seed: int = 0
    ) -> kofn.qaoa.Correlations:
        order = circuit.hamiltonian.order
        row = 2 * order - 1 if self._phasor == "constant-depth" and order > 1 else 0
        _check_width(circuit.n, row)
        qubits, draws = cirq.LineQubit.range(circuit.n), np.random.RandomState(seed)
        state = cirq.StateVectorSimulationState(
            qubits=[*qubits, *cirq.GridQubit.rect(1, row, top=1)], prng=draws, dtype=np.complex128
        )
        # Gate by gate, so that the clock and Ctrl-C are seen.
        for operation in qaoa_operations(circuit, self._phasor):
            if self._deadline.check():
                raise kofn.qaoa.OutOfTime("The time limit was reached before the simulation ended.")
            cirq.act_on(operation, state)
        self._total_shots += self._shots
        return kofn.qaoa.correlations_from_bits(state.sample(qubits, self._shots, draws), terms)

    def details(self) -> Mapping[str, Any]:
        return {
            "device": "cirq",
            "simulated": True,
            "phasor": self._phasor,
            "shots": self._shots,
            "total_shots": self._total_shots,
        }


def _check_width(variables: int, ancillas: int) -> None:
    if variables + ancillas > MAX_QUBITS:
        extra = f" and {ancillas} ancillas" if ancillas else ""
        raise kofn.LimitError(
            f"cirq-hrqaoa simulates up to {MAX_QUBITS} qubits; got {variables:,} variables{extra}. Use fewer "
            "(pool_size, when selecting), or the solver hrqaoa, which takes any number at p = 1."
        )
