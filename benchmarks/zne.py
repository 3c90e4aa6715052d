"""The Qiskit plugin's zero-noise extrapolation against Qiskit's own. See the plugin's README.

Usage: python benchmarks/zne.py

Every method gets the same compiled circuit, Fez's simulated noise, TREX, and three noise factors of as many
shots. Errors are against the core's state vector.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from kofn_qiskit_hrqaoa import compile_circuit
from kofn_qiskit_hrqaoa.devices import target_of
from kofn_qiskit_hrqaoa.targets import Calibration, cut_target
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import Estimator

import kofn
from circuits import backend_of, first_circuit, terms_of
from hrqaoa import from_both_tables

DEVICE = "fake_fez"
SHOTS = 32_768
TWIRLS = 4
# Qubits, max_swaps, and instances from each table.
CASES = {"6 qubits, no swaps": (6, 0, 6), "6 qubits, dense": (6, None, 4), "8 qubits, dense": (8, None, 2)}


def kofns(circuit: kofn.qaoa.Circuit, seed: int) -> np.ndarray:
    backend = backend_of(
        "qiskit-hrqaoa", device=DEVICE, route="estimator", mitigation="trex+zne", shots=SHOTS
    )
    return backend.correlations(circuit, terms_of(circuit), seed).values


def qiskits(circuit: kofn.qaoa.Circuit, seed: int, **zne: Any) -> np.ndarray:
    compiled = compile_circuit(circuit, DEVICE)
    noise = Calibration(cut_target(target_of(DEVICE), compiled.physical))
    options = {
        "default_shots": SHOTS,
        "resilience_level": 1,
        "resilience": {"zne_mitigation": True, "zne": zne},
        "twirling": {"enable_measure": True, "enable_gates": False, "num_randomizations": TWIRLS},
        "simulator": {"seed_simulator": seed},
    }
    strings = (("Z" * len(term), [compiled.readout[v] for v in term], 1) for term in terms_of(circuit))
    observables = [SparsePauliOp.from_sparse_list([string], circuit.n) for string in strings]
    estimator = Estimator(AerSimulator.from_backend(noise, method="density_matrix"), options)
    return estimator.run([(compiled.circuit, observables)]).result()[0].data.evs.clip(-1, 1)


METHODS: dict[str, Callable[[kofn.qaoa.Circuit, int], np.ndarray]] = {
    "kofn": kofns,
    "Qiskit's default": qiskits,
    "Qiskit, linear": partial(qiskits, extrapolator="linear"),
}


def main() -> None:
    for title, (n, swaps, each) in CASES.items():
        misses = defaultdict(list)
        for seed, one in enumerate(from_both_tables(n, n // 2, each)):
            circuit = first_circuit(one, swaps)
            exact = kofn.qaoa.StateVector().correlations(circuit, terms_of(circuit)).values
            for name, method in METHODS.items():
                misses[name].append(np.abs(method(circuit, seed) - exact))
        means = {name: np.array([run.mean() for run in runs]) for name, runs in misses.items()}
        for name, runs in misses.items():
            excess = means[name] - means["kofn"]
            print(
                f"{title}, {len(runs)} instances, {name}: mean error {means[name].mean():.4f} "
                f"({excess.mean():+.4f} ± {excess.std(ddof=1) / np.sqrt(len(runs)):.4f} against kofn), "
                f"largest {max(map(np.max, runs)):.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
