import itertools

import networkx as nx
import numpy as np
import pytest
from kofn_qiskit_hrqaoa import compile_circuit, from_sparse_pauli_op, qaoa_circuit, to_sparse_pauli_op
from kofn_qiskit_hrqaoa.compiling import check_isa
from kofn_qiskit_hrqaoa.devices import target_of
from kofn_qiskit_hrqaoa.extrapolation import folded
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector

import kofn


def exact_values(circuit, readout, terms):
    state = Statevector(circuit)
    strings = [[("Z" * len(term), [readout[v] for v in term], 1)] for term in terms]
    return [state.expectation_value(SparsePauliOp.from_sparse_list(s, len(readout))).real for s in strings]


@pytest.fixture(scope="module")
def fez():
    """The working couplers, read without the plugin's help."""
    return nx.Graph(pair for pair, gate in target_of("fake_fez")["cz"].items() if gate.error < 1)


@pytest.mark.parametrize(("device", "swaps"), [("aer", None), *(("fake_fez", s) for s in (None, 0, 1))])
def test_compiled_circuits_give_the_cores_correlations(cubic, device, swaps):
    problem = cubic(6, order=4)
    if swaps is not None:
        problem = kofn.sparsify(problem, "heavy-hex", max_swaps=swaps)
    circuit = kofn.qaoa.Circuit(problem.hamiltonian, [0.3, 0.5], [-0.4, -0.2], problem.hints)
    compiled, terms = compile_circuit(circuit, device), list(problem.hamiltonian.spin_terms())
    expected = kofn.qaoa.StateVector().correlations(circuit, terms).values
    for gates in (compiled.circuit, folded(compiled.circuit, 4)):
        np.testing.assert_allclose(exact_values(gates, compiled.readout, terms), expected, atol=1e-6)
    assert gates.num_nonlocal_gates() == pytest.approx(4 * compiled.two_qubit_gates, rel=0.05)


@pytest.mark.parametrize("device", ["aer", "fake_fez"])
@pytest.mark.parametrize(("mixer", "n", "k"), [("xy-ring", 5, 2), ("xy-complete", 5, 4), ("xy-ring", 2, 1)])
def test_xy_circuits_give_the_cores_correlations(cubic, device, mixer, n, k):
    circuit = kofn.qaoa.Circuit(cubic(n).hamiltonian, [0.3, 0.5], [-0.4, -0.2], mixer=mixer, k=k)
    compiled, terms = compile_circuit(circuit, device), list(circuit.hamiltonian.spin_terms())
    expected = kofn.qaoa.StateVector().correlations(circuit, terms).values
    np.testing.assert_allclose(exact_values(compiled.circuit, compiled.readout, terms), expected, atol=1e-6)


@pytest.mark.parametrize("k", range(8))
def test_an_xy_circuit_starts_from_the_dicke_state(k):
    state = Statevector(qaoa_circuit(kofn.Hamiltonian(7), [], [], mixer="xy-ring", k=k)).data
    has_k = np.bitwise_count(np.arange(2**7)) == k
    np.testing.assert_allclose(state, has_k / np.sqrt(has_k.sum()), atol=1e-12)


def test_at_zero_swaps_exactly_the_connected_terms_stay_and_nothing_is_routed(cubic, fez):
    problem = cubic(20, 10)
    sparse = kofn.sparsify(problem, "heavy-hex")
    layout, whole = sparse.hints["layout"], problem.hamiltonian.spin_terms()
    connected = {t: w for t, w in whole.items() if nx.is_connected(fez.subgraph(layout[v] for v in t))}
    assert sparse.hamiltonian.spin_terms() == connected
    assert max((t for t in whole if len(t) == 3), key=lambda t: abs(whole[t])) in connected

    compiled = compile_circuit(kofn.qaoa.Circuit(sparse.hamiltonian, [0.3], [-0.4], sparse.hints))
    couplers = [(a, b) for a, b in itertools.combinations(range(20), 2) if fez.has_edge(layout[a], layout[b])]
    unrouted = qaoa_circuit(sparse.hamiltonian, [0.3], [-0.4], couplers)
    assert (compiled.physical, compiled.readout) == (layout, list(range(20)))
    assert compiled.two_qubit_gates <= unrouted.num_nonlocal_gates()
    pairs = [step.qubits for step in unrouted.data if len(step.qubits) == 2]
    assert {tuple(sorted(unrouted.find_bit(q).index for q in pair)) for pair in pairs} <= set(couplers)


def test_a_term_stays_if_so_few_other_qubits_connect_it(cubic, fez):
    problem = cubic(8)
    for swaps in (1, 2):
        sparse = kofn.sparsify(problem, "heavy-hex", max_swaps=swaps)
        layout = sparse.hints["layout"]
        bridges = list(itertools.combinations_with_replacement(layout, swaps))
        assert set(sparse.hamiltonian.spin_terms()) == {
            term
            for term in problem.hamiltonian.spin_terms()
            if any(nx.is_connected(fez.subgraph([*more, *(layout[v] for v in term)])) for more in bridges)
            or nx.is_connected(fez.subgraph(layout[v] for v in term))
        }


def test_more_variables_than_qubits_are_refused():
    with pytest.raises(kofn.LimitError, match="200 variables need 200 qubits"):
        kofn.sparsify(kofn.Problem(kofn.Hamiltonian(200)), "heavy-hex")


def test_a_gate_between_uncoupled_qubits_is_refused():
    stray = QuantumCircuit(156)
    stray.cz(0, 50)
    with pytest.raises(kofn.SolverError, match="cannot run"):
        check_isa(stray, target_of("fake_fez"))


def test_operators_convert_both_ways():
    hamiltonian = kofn.Hamiltonian.from_binary({(): 0.5, (0,): -1.0, (1, 2): 3.0, (0, 1, 2): 2.0}, n=4)
    operator, states = to_sparse_pauli_op(hamiltonian), np.arange(16)[:, None] >> np.arange(4) & 1
    np.testing.assert_allclose(operator.to_matrix(), np.diag(hamiltonian.energy(states)))
    assert from_sparse_pauli_op(operator).binary_terms() == pytest.approx(hamiltonian.binary_terms())
    assert from_sparse_pauli_op(SparsePauliOp(["IZ", "IZ"], [1, 2])).spin_terms() == {(0,): 3.0}
    assert from_sparse_pauli_op(to_sparse_pauli_op(kofn.Hamiltonian(3))).spin_terms() == {}
    for wrong in (SparsePauliOp("XZ"), SparsePauliOp("ZZ", 1j)):
        with pytest.raises(kofn.InputError, match="only I and Z"):
            from_sparse_pauli_op(wrong)
