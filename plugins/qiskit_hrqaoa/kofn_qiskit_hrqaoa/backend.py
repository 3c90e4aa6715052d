"""Correlations from Qiskit, on a simulator or on hardware."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qiskit.transpiler import Target

import kofn
from kofn_qiskit_hrqaoa import devices
from kofn_qiskit_hrqaoa.compiling import Compiled, compile_for
from kofn_qiskit_hrqaoa.hardware import Hardware
from kofn_qiskit_hrqaoa.jobs import Method
from kofn_qiskit_hrqaoa.simulation import Simulation

MAX_TERMS = 20_000
# Each twirl is a simulation of its own, and Aer's readout error has no bias to average out.
_TWIRLS_SIMULATED, _TWIRLS_PAID = 4, 32


class QiskitBackend(kofn.qaoa.Backend):
    """Each evaluation is one job."""

    mixers = ("x", "xy-ring", "xy-complete")

    def __init__(
        self,
        device: devices.Device,
        *,
        noise_scale: float,
        route: str,
        mitigation: str,
        shots: int,
        ledger: Path,
        max_shots: int,
    ) -> None:
        self._device = device
        self._noise_scale = noise_scale
        self._runner: Hardware | Simulation
        if devices.is_paid(device):
            self._method = Method(route, mitigation, shots, _TWIRLS_PAID)
            self._runner = Hardware(device, self._method, ledger, max_shots)
        else:
            self._method = Method(route, mitigation, shots, _TWIRLS_SIMULATED)
            self._runner = Simulation(device, self._method, noise_scale)
        self._deadline = kofn.Deadline(None)
        self._jobs = 0
        self._circuits: list[dict[str, Any]] = []

    def begin(self, plan: kofn.qaoa.Plan) -> None:
        self._deadline = plan.deadline
        if isinstance(self._runner, Hardware):
            self._runner.plan(plan)

    def correlations(
        self, circuit: kofn.qaoa.Circuit, terms: Sequence[kofn.qaoa.Term], seed: int = 0
    ) -> kofn.qaoa.Correlations:
        if (count := sum(circuit.hamiltonian.count_terms("spin").values())) > MAX_TERMS:
            raise kofn.LimitError(
                f"A circuit may have {MAX_TERMS:,} terms, and this one has {count:,}. "
                "Set sparsifier=heavy-hex."
            )

        def compile_and_note(target: Target | None) -> Compiled:
            compiled = compile_for(circuit, self._device, target)
            self._circuits.append(
                {
                    "qubits": compiled.physical,
                    "two_qubit_gates": compiled.two_qubit_gates,
                    "two_qubit_depth": compiled.two_qubit_depth,
                }
            )
            return compiled

        if isinstance(self._runner, Hardware):
            measured = self._runner.run(circuit, terms, seed, self._deadline, compile_and_note)
        else:
            aer_method = self._runner.aer_method(circuit)
            compiled = compile_and_note(self._runner.target)
            self._circuits[-1]["method"] = aer_method
            layout = circuit.hints.get("layout")
            measured = self._runner.run(aer_method, layout, compiled, terms, seed, self._deadline)
        self._jobs += 1
        return measured

    def details(self) -> Mapping[str, Any]:
        details = {
            "device": devices.name_of(self._device),
            "noise_scale": self._noise_scale,
            "simulated": isinstance(self._runner, Simulation),
            "route": self._method.route,
            "mitigation": self._method.mitigation,
            "shots": self._method.shots,
            "jobs": self._jobs,
            "total_shots": self._jobs * self._method.shots_per_job,
            "circuits": self._circuits,
        }
        if isinstance(self._runner, Hardware):
            details |= {"job_ids": self._runner.job_ids, "resumed_jobs": self._runner.resumed}
        return details
