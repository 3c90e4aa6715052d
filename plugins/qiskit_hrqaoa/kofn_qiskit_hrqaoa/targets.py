"""What a device's calibration says, and the part of a device that one circuit uses."""

import copy
from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.providers import BackendV2, Options, QubitProperties
from qiskit.transpiler import InstructionProperties, Target

import kofn
from kofn_qiskit_hrqaoa.placement import Coupler

# A calibration marks a dead part with an error of 1. At one half, a readout is already a coin toss.
_DEAD = 0.5
_SMALL_GATES = {"id", "x", "h", "sx", "rx", "ry", "rz", "r", "p", "u", "u1", "u2", "u3", "measure", "delay"}
_COUPLING_GATES = {"cz", "cx", "ecr"}


def working_couplers(target: Target) -> list[Coupler]:
    """The couplers whose gate works, between qubits whose gates and readout work."""

    def error(gate: str, *qubits: int) -> float:
        properties = target[gate].get(qubits) if gate in target else None
        return getattr(properties, "error", None) or 0.0

    errors = {}
    for gate in sorted(_COUPLING_GATES.intersection(target.operation_names)):
        for pair in filter(None, target[gate]):  # A gate that names no qubits is no coupler.
            own, readouts = error(gate, *pair), [error("measure", qubit) for qubit in pair]
            if max(own, *readouts, *(error("sx", qubit) for qubit in pair)) < _DEAD:
                errors[min(pair), max(pair)] = own + sum(readouts) / 2
    if not errors and target.num_qubits > 1:
        raise kofn.InputError("The device has no working coupler with a cz, cx or ecr gate.")
    return [(a, b, total) for (a, b), total in sorted(errors.items())]


def expected_errors(circuit: QuantumCircuit, target: Target) -> float:
    """How many two-qubit gates fail in one shot, by the calibration."""
    steps = ((step.name, tuple(circuit.find_bit(q).index for q in step.qubits)) for step in circuit.data)
    return sum(getattr(target[gate][on], "error", None) or 0.0 for gate, on in steps if len(on) == 2)


def cut_target(target: Target, qubits: Sequence[int], *, keep_all: bool = False) -> Target:
    """The device's gates and noise on `qubits` alone, renumbered from 0, without the dead couplers."""
    number = {qubit: position for position, qubit in enumerate(qubits)}
    working = None if keep_all else {(a, b) for a, b, _ in working_couplers(target)}
    properties = target.qubit_properties and [target.qubit_properties[qubit] for qubit in qubits]
    cut = Target(num_qubits=len(qubits), dt=target.dt, qubit_properties=properties)
    for gate in sorted((_SMALL_GATES | _COUPLING_GATES).intersection(target.operation_names)):
        kept = {
            tuple(number[qubit] for qubit in on): copy.copy(measured)
            for on, measured in target[gate].items()
            if number.keys() >= set(on) and (len(on) == 1 or working is None or tuple(sorted(on)) in working)
        }
        if kept:
            cut.add_instruction(target.operation_from_name(gate), kept)
    return cut


def scale_noise(cut: Target, scale: float) -> Target:
    """Multiply every error and both rates of relaxation, in a target that `cut_target` has just made."""
    for gate, by_qubits in cut.items():
        for on, measured in by_qubits.items():
            if measured is not None and measured.error is not None:
                # The ceilings are a coin toss, and a gate that leaves nothing of its input.
                error = min(scale * measured.error, 1 - 2.0 ** -len(on))
                cut.update_instruction_properties(gate, on, InstructionProperties(measured.duration, error))

    def lifetime(seconds: float | None) -> float | None:
        return seconds / scale if seconds and scale else None

    if cut.qubit_properties:
        cut.qubit_properties = [
            QubitProperties(lifetime(qubit.t1), lifetime(qubit.t2), qubit.frequency)
            for qubit in cut.qubit_properties
        ]
    return cut


class Calibration(BackendV2):
    """A target in the wrapper from which Aer builds a noise model."""

    max_circuits = None

    def __init__(self, target: Target) -> None:
        super().__init__(name="calibration")
        self._target = target

    @property
    def target(self) -> Target:
        return self._target

    @classmethod
    def _default_options(cls) -> Options:
        return Options()

    def run(self, run_input: Any, **options: Any) -> Any:
        raise TypeError("A calibration runs no circuits. Give it to AerSimulator.from_backend.")
