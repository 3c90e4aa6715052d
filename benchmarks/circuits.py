"""The simulators against Aer and Cirq, and the size of the Pauli phasors. See docs/qaoa.md.

Usage: python benchmarks/circuits.py [dictionary agreement wide phasors]

Depth and mitigation are measured by papers/q4bio_fig12_swaps.py and papers/q4bio_fig14_mitigation.py.
"""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import kofn
from hrqaoa import TABLES, Instance, draw


def first_circuit(one: Instance, max_swaps: int | None = None, p: int = 1) -> kofn.qaoa.Circuit:
    """The circuit of the first round, with the solver's own angles: dense, or thinned by heavy-hex."""
    problem = kofn.Problem(kofn.qaoa.circuit_hamiltonian(one.problem))
    if max_swaps is not None:
        problem = kofn.sparsify(problem, "heavy-hex", max_swaps=max_swaps)
    (edge,) = one.run("hrqaoa", 0, rounds=1, donors=1, p=p, finish="tabu", **thinned_by(max_swaps)).details[
        "rounds"
    ]
    return kofn.qaoa.Circuit(problem.hamiltonian, edge["gammas"], edge["betas"], problem.hints)


def thinned_by(max_swaps: int | None) -> dict[str, Any]:
    if max_swaps is None:
        return {}
    return {"sparsifier": "heavy-hex", "sparsifier_options": {"max_swaps": max_swaps}}


def terms_of(circuit: kofn.qaoa.Circuit) -> list[kofn.qaoa.Term]:
    return [term for term in circuit.hamiltonian.spin_terms() if term]


def backend_of(solver: str, **options: Any) -> kofn.qaoa.Backend:
    return kofn.make_part("solver", solver, options).backend()


def aer_dictionary(circuit: kofn.qaoa.Circuit) -> Callable[[], np.ndarray]:
    """A call of Aer's estimator. The circuit and the observables are built first, off its clock."""
    from kofn_qiskit_hrqaoa import qaoa_circuit
    from qiskit.quantum_info import SparsePauliOp
    from qiskit_aer.primitives import EstimatorV2

    gates = qaoa_circuit(circuit.hamiltonian, circuit.gammas, circuit.betas)
    strings = (("Z" * len(term), term, 1) for term in terms_of(circuit))
    observables = [SparsePauliOp.from_sparse_list([string], circuit.n) for string in strings]
    estimator = EstimatorV2(options={"backend_options": {"method": "statevector"}})
    return lambda: estimator.run([(gates, observables)]).result()[0].data.evs


def timed(work: Callable[[], Any]) -> tuple[Any, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def dictionary() -> None:
    circuit = first_circuit(next(draw(TABLES[0], 20, 10, 1)), p=2)
    terms = terms_of(circuit)
    ours, wall, cpu = timed(lambda: kofn.qaoa.StateVector().correlations(circuit, terms).values)
    theirs, aer_wall, aer_cpu = timed(aer_dictionary(circuit))
    print(
        f"{len(terms):,} correlations, 20 qubits, p = 2: {wall:.2f} s ({cpu:.2f} s of CPU); Aer's estimator "
        f"{aer_wall:.1f} s ({aer_cpu:.1f} s); {aer_wall / wall:.0f}x faster ({aer_cpu / cpu:.0f}x; target "
        f"10x); they differ by {abs(ours - theirs).max():.0e}"
    )


def agreement() -> None:
    circuit = first_circuit(next(draw(TABLES[1], 12, 5, 1)))
    terms = terms_of(circuit)
    exact = kofn.qaoa.StateVector().correlations(circuit, terms).values
    print(f"Aer's exact estimator less the state vector: {abs(aer_dictionary(circuit)() - exact).max():.0e}")
    for name, backend in {
        "the sampling formula": kofn.qaoa.SamplingFormula(),
        "Aer's shots": backend_of("qiskit-hrqaoa"),
        "Cirq's shots": backend_of("cirq-hrqaoa"),
    }.items():
        runs = (backend.correlations(circuit, terms, seed) for seed in range(10))
        scores = np.array([(values - exact) / errors for values, errors in runs])
        print(
            f"{name} less the state vector, {len(terms)} terms x 10 seeds, in standard errors: root mean "
            f"square {np.sqrt(np.mean(scores**2)):.2f} (target 1), largest {abs(scores).max():.1f}"
        )


def wide() -> None:
    from kofn_qiskit_hrqaoa import compile_circuit, simulation
    from qiskit import QuantumCircuit
    from qiskit_aer import AerSimulator

    simulation._QUICK_WORK = np.inf  # Keeps the work in this process, where its CPU time is counted.
    circuit = first_circuit(next(draw(TABLES[0], 100, 10, 1)), max_swaps=0)
    terms = terms_of(circuit)
    exact, _ = kofn.qaoa.SamplingFormula(500_000).correlations(circuit, terms)
    for device in ("aer", "fake_fez"):
        backend = backend_of("qiskit-hrqaoa", device=device)
        (values, errors), _, cpu = timed(functools.partial(backend.correlations, circuit, terms, 0))
        print(
            f"100 qubits on {device}, {len(terms)} terms, 32,768 shots: {cpu:.1f} s of CPU; less the "
            f"noiseless formula: mean {abs(values - exact).mean():.4f}, root mean square in standard errors "
            f"{np.sqrt(np.mean(((values - exact) / errors) ** 2)):.2f}",
            flush=True,
        )
    compiled = compile_circuit(circuit)
    gates = QuantumCircuit(100).compose(compiled.circuit, np.argsort(np.argsort(compiled.physical)).tolist())
    gates.measure_all()
    simulator = AerSimulator(method="matrix_product_state", matrix_product_state_truncation_threshold=1e-6)
    _, _, cpu = timed(lambda: simulator.run(gates, shots=32_768).result())
    print(f"Aer's own sampler, without noise, on the same chain: {cpu:.1f} s of CPU")


def phasors() -> None:
    from kofn_cirq_hrqaoa import constant_depth_phasor, plain_phasor

    for weight in (2, 3, 5, 6, 10, 20):
        for build in (plain_phasor, constant_depth_phasor):
            circuit = build("Z" * weight, 0.3)
            cnots = sum(len(operation.qubits) == 2 for operation in circuit.all_operations())
            width = len(circuit.all_qubits())
            print(f"{build.__name__}, weight {weight}: depth {len(circuit)}, {width} qubits, {cnots} CNOTs")


CASES = {case.__name__: case for case in (dictionary, agreement, wide, phasors)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name]()
