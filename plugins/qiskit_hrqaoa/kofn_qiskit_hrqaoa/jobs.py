"""One evaluation as one job of Qiskit's Sampler or Estimator. Simulators and hardware both run this."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime import Estimator, Sampler

import kofn
from kofn_qiskit_hrqaoa.compiling import Compiled
from kofn_qiskit_hrqaoa.extrapolation import NOISE_FACTORS, extrapolate, folded

_GLANCE_SECONDS = 0.02


@dataclass(frozen=True)
class Method:
    """How correlations are measured.

    Attributes:
        twirls: With any mitigation, the shots are split among this many random flips of the readout. That
            turns its bias into a plain factor, which both methods assume.
    """

    route: str
    mitigation: str
    asked_shots: int
    twirls: int

    @property
    def trex(self) -> bool:
        return "trex" in self.mitigation

    @property
    def noise_factors(self) -> Sequence[int]:
        return NOISE_FACTORS if "zne" in self.mitigation else (1,)

    @property
    def copies(self) -> int:
        """How many variants of each circuit share its shots."""
        return 1 if self.mitigation == "none" else self.twirls

    @property
    def shots(self) -> int:
        return -(-self.asked_shots // self.copies) * self.copies

    @property
    def shots_per_job(self) -> int:
        """One circuit for each noise factor, and one that calibrates the readout."""
        return self.shots * (len(self.noise_factors) + self.trex)

    def submit(
        self, backend: Any, compiled: Compiled, terms: Sequence[kofn.qaoa.Term], options: dict[str, Any]
    ) -> Any:
        circuits = [folded(compiled.circuit, factor) for factor in self.noise_factors]
        twirling = {"enable_measure": self.copies > 1, "enable_gates": False}
        options = options | {
            "default_shots": self.shots,
            "twirling": twirling | {"num_randomizations": self.copies},
        }
        if self.route == "estimator":
            width = compiled.circuit.num_qubits
            strings = (("Z" * len(term), [compiled.readout[v] for v in term], 1) for term in terms)
            observables = [SparsePauliOp.from_sparse_list([string], width) for string in strings]
            options |= {"resilience_level": 1 if self.trex else 0}
            return Estimator(backend, options).run([(circuit, observables) for circuit in circuits])
        if self.trex:
            circuits.append(QuantumCircuit(compiled.circuit.num_qubits))
        for circuit in circuits:
            circuit.add_register(ClassicalRegister(len(compiled.readout), "bits"))
            circuit.measure(compiled.readout, circuit.clbits)
        return Sampler(backend, options).run(circuits)

    def read(self, results: Any, terms: Sequence[kofn.qaoa.Term]) -> kofn.qaoa.Correlations:
        if self.route == "estimator":
            return self.mitigated([_estimated(result.data, self.shots) for result in results], None)
        shots = (result.data.bits.to_bool_array(order="little") for result in results)
        measured = [kofn.qaoa.correlations_from_bits(bits, terms) for bits in shots]
        calibration = measured.pop() if self.trex else None
        return self.mitigated(measured, calibration)

    def mitigated(
        self, measured: list[kofn.qaoa.Correlations], calibration: kofn.qaoa.Correlations | None
    ) -> kofn.qaoa.Correlations:
        """From the results at each noise factor, and those of the empty circuit if TREX is still to do."""
        if calibration is not None:
            measured = [_divided(raw, calibration) for raw in measured]
        values, errors = extrapolate(measured) if len(measured) > 1 else measured[0]
        return kofn.qaoa.Correlations(values.clip(-1, 1), errors)


def _estimated(data: Any, shots: int) -> kofn.qaoa.Correlations:
    known = np.isfinite(data.evs) & np.isfinite(data.ensemble_standard_error)
    # Unanimous shots claim an error of zero; one shot the other way would move the value by 2 / shots.
    errors = np.maximum(data.ensemble_standard_error, 2 / shots)
    return kofn.qaoa.Correlations(np.where(known, data.evs, 0.0), np.where(known, errors, 1.0))


def _divided(raw: kofn.qaoa.Correlations, calibration: kofn.qaoa.Correlations) -> kofn.qaoa.Correlations:
    """TREX: a twirled readout shrinks a parity by the factor that it shows on |0...0>."""
    factors = np.maximum(calibration.values, calibration.errors)
    values = raw.values / factors
    return kofn.qaoa.Correlations(values, np.hypot(raw.errors, values * calibration.errors) / factors)


def wait_until(is_done: Callable[[], bool], deadline: kofn.Deadline, every: float = 0.0) -> None:
    """Ask `is_done` at most once in `every` seconds, and watch the deadline in between."""
    due = 0.0
    while True:
        if time.monotonic() >= due:
            if is_done():
                return
            due = time.monotonic() + every
        if deadline.check():
            raise kofn.qaoa.OutOfTime("The time limit was reached before the job ended.")
        time.sleep(_GLANCE_SECONDS)
