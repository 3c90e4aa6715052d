"""Wide, sparse circuits on Aer's matrix-product method.

Aer evolves the state, and the shots are drawn from it here, all at once. Aer's own sampler takes them one
at a time, and with noise evolves a state for each: see benchmarks/circuits.py.
"""

import copy
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

import kofn
from kofn_qiskit_hrqaoa.compiling import Compiled
from kofn_qiskit_hrqaoa.extrapolation import folded
from kofn_qiskit_hrqaoa.jobs import Method
from kofn_qiskit_hrqaoa.targets import Calibration, cut_target

METHOD = "matrix_product_state"
MAX_BOND_DIMENSION = 64
# With noise, the shots are shared among this many draws of the gates that fail.
TRAJECTORIES = 64
# Aer's default keeps rounding errors as entanglement, and then does not finish.
_DISCARDED_WEIGHT = 1e-6
_SHOTS_AT_ONCE = 4096


def is_sparse(circuit: kofn.qaoa.Circuit) -> bool:
    """Whether no qubit meets more others than lie within two steps on a lattice of degree 3."""
    met = [{qubit} for qubit in range(circuit.n)]
    for term in circuit.hamiltonian.spin_terms():
        for qubit in term:
            met[qubit].update(term)
    return circuit.mixer == "x" and max(map(len, met)) <= 1 + 3 + 6


def simulate(
    method: Method,
    compiled: Compiled,
    terms: Sequence[kofn.qaoa.Term],
    noise: Target | None,
    given: AerSimulator | None,
    seed: int,
    threads: int,
    deadline: kofn.Deadline,
) -> kofn.qaoa.Correlations:
    """`noise` is numbered as the compiled circuit. A `given` simulator has none, and keeps its settings."""
    rng, chain = np.random.default_rng(seed), _chain_order(compiled)
    place = np.argsort(chain)
    simulator = copy.deepcopy(given) if given else AerSimulator()
    is_capped_here = simulator.options.matrix_product_state_max_bond_dimension is None
    settings: dict[str, Any] = {"method": METHOD, "max_parallel_threads": threads}
    if is_capped_here:
        settings["matrix_product_state_max_bond_dimension"] = MAX_BOND_DIMENSION + 1
    if simulator.options.matrix_product_state_truncation_threshold == 1e-16:
        settings["matrix_product_state_truncation_threshold"] = _DISCARDED_WEIGHT
    misreads, draws = np.zeros(len(chain)), 1
    if noise is not None:
        # Relaxation would need Kraus operators, which are ten times slower. Its share becomes Pauli errors.
        calibration = Calibration(cut_target(noise, chain, keep_all=True))
        settings["noise_model"] = NoiseModel.from_backend(
            calibration, thermal_relaxation=False, readout_error=False
        )
        misreads[:] = [getattr(noise["measure"][qubit,], "error", None) or 0 for qubit in chain]
        draws = min(TRAJECTORIES, method.shots)
    simulator.set_options(**settings)

    def measure(circuit: QuantumCircuit) -> kofn.qaoa.Correlations:
        in_line = QuantumCircuit(len(chain)).compose(circuit, place.tolist())
        in_line.save_matrix_product_state("state")
        batches = []
        for shots in map(len, np.array_split(range(method.shots), draws)):
            if deadline.check():
                raise kofn.qaoa.OutOfTime("The time limit was reached before the simulation ended.")
            result = simulator.run(in_line, shots=1, seed_simulator=int(rng.integers(2**31))).result()
            if not result.success:
                raise kofn.SolverError(f"Aer could not run the circuit: {result.status}")
            tensors, bonds = result.data()["state"]
            if is_capped_here and max(map(len, bonds), default=1) > MAX_BOND_DIMENSION:
                raise kofn.LimitError(
                    f"This circuit of {len(chain)} qubits is too entangled for a matrix-product state of "
                    f"bond dimension {MAX_BOND_DIMENSION}. Lower p or max_swaps, or use the solver hrqaoa, "
                    "which takes any circuit at p = 1."
                )
            bits = _shots_from(tensors, bonds, shots, rng) ^ (rng.random((shots, len(chain))) < misreads)
            batches.append(bits[:, place[compiled.readout]])
        return _pooled(batches, terms)

    circuits = [folded(compiled.circuit, factor) for factor in method.noise_factors]
    calibration_of_readout = measure(QuantumCircuit(len(chain))) if method.trex else None
    return method.mitigated(list(map(measure, circuits)), calibration_of_readout)


def _chain_order(compiled: Compiled) -> list[int]:
    """The qubits in a line that few gates cross at any point, since each may double the bond dimension."""
    circuit = compiled.circuit
    graph = nx.empty_graph(circuit.num_qubits)
    pairs = (step.qubits for step in circuit.data if len(step.qubits) == 2)
    graph.add_edges_from((circuit.find_bit(a).index, circuit.find_bit(b).index) for a, b in pairs)
    edges = np.array(graph.edges, int).reshape(-1, 2)

    def cost(chain: list[int]) -> float:
        ends = np.sort(np.argsort(chain)[edges], axis=1)
        opened, closed = (np.bincount(end, minlength=len(chain)) for end in ends.T)
        return float(np.logaddexp2.reduce(np.cumsum(opened - closed)))

    # IBM numbers its qubits row by row.
    return min(np.argsort(compiled.physical).tolist(), nx.spectral_ordering(graph, seed=0), key=cost)


def _shots_from(
    tensors: Sequence[Any], bonds: Sequence[Any], shots: int, rng: np.random.Generator
) -> np.ndarray:
    """Each qubit's bit given those before it. In Vidal's form the rest of the chain then sums to one."""
    bits = np.empty((shots, len(tensors)), bool)
    sites = [
        (np.array(tensor) * bond).astype(np.complex64)
        for tensor, bond in zip(tensors, [*bonds, 1], strict=True)
    ]
    for batch in np.array_split(bits, -(-shots // _SHOTS_AT_ONCE)):
        left = np.ones((len(batch), 1), np.complex64)
        for site, column in zip(sites, batch.T, strict=True):
            branches = left @ site
            weights = (branches.real**2 + branches.imag**2).sum(axis=2)
            column[:] = rng.random(len(batch)) * weights.sum(axis=0) < weights[1]
            taken = column.astype(int), np.arange(len(batch))
            left = branches[taken] / np.sqrt(weights[taken])[:, None]
    return bits


def _pooled(batches: list[np.ndarray], terms: Sequence[kofn.qaoa.Term]) -> kofn.qaoa.Correlations:
    """The shots of one batch share their failed gates, so the errors come from the scatter of the batches."""
    values, errors = kofn.qaoa.correlations_from_bits(np.concatenate(batches), terms)
    if len(batches) > 1:
        means = [kofn.qaoa.correlations_from_bits(batch, terms).values for batch in batches]
        scatter = np.std(means, axis=0, ddof=1) / np.sqrt(len(batches))
        # A failure too rare to have been drawn could still move a value by a batch's share.
        errors = np.maximum(errors, np.hypot(scatter, values / len(batches)))
    return kofn.qaoa.Correlations(values, errors)
