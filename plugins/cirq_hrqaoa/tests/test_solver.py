import itertools

import cirq
import numpy as np
import pytest
from kofn_cirq_hrqaoa import qaoa_circuit

import kofn


def cubic(n):
    rng = np.random.default_rng(n)
    terms = (term for size in (1, 2, 3) for term in itertools.combinations(range(n), size))
    return kofn.Hamiltonian.from_spin({term: rng.normal() / len(term) ** 2 for term in terms})


@pytest.mark.parametrize(
    ("mixer", "k"), [("x", None), ("xy-ring", 1), ("xy-ring", 2), ("xy-complete", 3), ("xy-complete", 4)]
)
def test_the_circuit_gives_the_cores_correlations(mixer, k):
    hamiltonian, angles = cubic(5), ([0.3, 0.5], [-0.4, -0.2])
    terms, qubits = list(hamiltonian.spin_terms()), cirq.LineQubit.range(5)
    observables = [cirq.PauliString({qubits[v]: cirq.Z for v in term}) for term in terms]
    gates = qaoa_circuit(hamiltonian, *angles, mixer=mixer, k=k)
    values = cirq.Simulator().simulate_expectation_values(gates, observables)
    circuit = kofn.qaoa.Circuit(hamiltonian, *angles, mixer=mixer, k=k)
    exact = kofn.qaoa.StateVector().correlations(circuit, terms).values
    np.testing.assert_allclose(values, exact, atol=1e-5)


@pytest.mark.parametrize("phasor", ["plain", "constant-depth"])
def test_shots_agree_with_the_state_vector_within_their_errors(phasor):
    circuit = kofn.qaoa.Circuit(cubic(6), [0.4], [-0.4])
    terms, solver = list(cubic(6).spin_terms()), kofn.make_part("solver", "cirq-hrqaoa", {"phasor": phasor})
    values, errors = solver.backend().correlations(circuit, terms, 0)
    scores = (values - kofn.qaoa.StateVector().correlations(circuit, terms).values) / errors
    assert 0.6 < np.sqrt(np.mean(scores**2)) < 1.4
    assert errors.max() < 0.012


@pytest.mark.parametrize("mixer", ["x", "xy-ring", "xy-complete"])
def test_the_solver_fixes_the_edges_that_the_core_does(mixer):
    problem = kofn.Problem(cubic(7), 3)
    ours, cores = (
        kofn.solve(problem, name, rounds=2, mixer=mixer).details for name in ("cirq-hrqaoa", "hrqaoa")
    )
    assert [(e["term"], e["sign"]) for e in ours["rounds"]] == [
        (e["term"], e["sign"]) for e in cores["rounds"]
    ]
    assert ours["simulated"]


def test_too_many_qubits_are_refused():
    with pytest.raises(kofn.LimitError, match="24 qubits; got 40 variables"):
        kofn.solve(kofn.Problem(cubic(40), 3), "cirq-hrqaoa")
    with pytest.raises(kofn.LimitError, match="22 variables and 5 ancillas"):
        kofn.solve(kofn.Problem(cubic(22), 3), "cirq-hrqaoa", phasor="constant-depth")


class TestConformance(kofn.testing.SolverConformance):
    solver = "cirq-hrqaoa"
    options = {"shots": 500, "donors": 1, "rounds": 1}  # noqa: RUF012
    heuristic = True
    slow_size = 20
