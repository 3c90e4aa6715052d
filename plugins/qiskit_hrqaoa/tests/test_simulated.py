import numpy as np
import pytest
from kofn_qiskit_hrqaoa import matrix_product, simulation
from kofn_qiskit_hrqaoa.extrapolation import NOISE_FACTORS, extrapolate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import kofn


def errors_of(problem, seed=0, **options):
    """The measured dictionary less the exact one, and its standard errors."""
    hamiltonian = problem.hamiltonian
    circuit = kofn.qaoa.Circuit(hamiltonian, *kofn.qaoa.train(hamiltonian), problem.hints)
    terms = list(hamiltonian.spin_terms())
    backend = kofn.make_part("solver", "qiskit-hrqaoa", options).backend()
    values, errors = backend.correlations(circuit, terms, seed)
    return values - kofn.qaoa.StateVector().correlations(circuit, terms).values, errors


@pytest.mark.parametrize("route", ["sampler", "estimator"])
def test_aer_agrees_with_the_state_vector_within_its_errors(cubic, route):
    misses, errors = errors_of(cubic(7), route=route, shots=8192)
    assert 0.7 < np.sqrt(np.mean((misses / errors) ** 2)) < 1.3
    assert errors.max() < 0.012


@pytest.mark.parametrize("route", ["sampler", "estimator"])
def test_each_mitigation_acts_and_both_halve_the_error(cubic, route):
    sparse = kofn.sparsify(cubic(4), "heavy-hex", max_swaps=1)
    raw, trex, zne, both = (
        np.abs(errors_of(sparse, device="fake_fez", route=route, mitigation=way, shots=65_536)[0]).mean()
        for way in ("none", "trex", "zne", "trex+zne")
    )
    assert max(trex, zne) < 0.95 * raw
    assert both < 0.5 * raw


def test_the_noise_scales_from_none_upwards(cubic):
    sparse = kofn.sparsify(cubic(4), "heavy-hex", max_swaps=1)
    runs = (errors_of(sparse, device="fake_fez", noise_scale=s, shots=50_000) for s in (0, 2, 6, 1000))
    none, usual, triple, drowned = (np.abs(misses).mean() for misses, _ in runs)
    assert none < 0.005
    assert 2 < triple / usual < 3.2
    assert drowned > 2 * triple


def test_a_backend_object_gives_what_its_name_gives(cubic):
    options = {"sparsifier": "heavy-hex", "rounds": 1, "donors": 1, "shots": 500}
    named, given = (
        kofn.solve(cubic(4, 2), "qiskit-hrqaoa", device=device, **options).details
        for device in ("fake_manila", FakeManilaV2())
    )
    assert (given["rounds"], given["device"]) == (named["rounds"], "fake_manila")


def test_a_backend_of_ones_own_keeps_a_layout_made_for_it(cubic):
    line = GenericBackendV2(6, coupling_map=CouplingMap.from_line(6), seed=0)
    sparse = kofn.sparsify(cubic(4, 2), "heavy-hex", device=line)
    details = kofn.solve(sparse, "qiskit-hrqaoa", device=line, rounds=1, donors=1, shots=500).details
    assert (details["circuits"][0]["qubits"], details["simulated"]) == (sparse.hints["layout"], True)


@pytest.mark.parametrize("coupled", [False, True])
def test_an_aer_simulator_runs_with_its_own_noise(cubic, coupled):
    coin_tosses = NoiseModel()
    coin_tosses.add_all_qubit_quantum_error(depolarizing_error(1, 2), "cx")
    simulator = AerSimulator.from_backend(FakeManilaV2()) if coupled else AerSimulator()
    simulator.set_options(noise_model=coin_tosses)
    details = kofn.solve(cubic(3), "qiskit-hrqaoa", device=simulator, donors=1, shots=500).details
    assert "noise" in details["stopped_early"]


@pytest.mark.parametrize("route", ["sampler", "estimator"])
def test_the_solver_runs_an_xy_mixer(cubic, route):
    options = {"rounds": 1, "donors": 1, "mixer": "xy-complete"}
    (ours,) = kofn.solve(cubic(5, 2), "qiskit-hrqaoa", route=route, **options).details["rounds"]
    (cores,) = kofn.solve(cubic(5, 2), "hrqaoa", **options).details["rounds"]
    assert ours["term"] == cores["term"]
    assert ours["correlation"] == pytest.approx(cores["correlation"], abs=4 * ours["standard_error"])


@pytest.mark.parametrize(
    "device", ["aer", AerSimulator(method="matrix_product_state")], ids=["name", "object"]
)
def test_a_hundred_qubits_run_as_a_matrix_product_state(cubic, monkeypatch, device):
    monkeypatch.setattr(simulation, "_QUICK_WORK", np.inf)
    sparse = kofn.sparsify(cubic(100, order=2), "heavy-hex")
    circuit = kofn.qaoa.Circuit(sparse.hamiltonian, [0.4], [-0.4], sparse.hints)
    terms = list(sparse.hamiltonian.spin_terms())
    backend = kofn.make_part("solver", "qiskit-hrqaoa", {"device": device, "shots": 4096}).backend()
    values, errors = backend.correlations(circuit, terms, 0)
    expected, _ = kofn.qaoa.SamplingFormula(200_000).correlations(circuit, terms)
    assert np.sqrt(np.mean(((values - expected) / errors) ** 2)) == pytest.approx(1, abs=0.2)
    assert backend.details()["circuits"][0]["method"] == "matrix_product_state"


def test_noisy_matrix_product_states_agree_with_the_density_matrix(cubic, monkeypatch):
    sparse = kofn.sparsify(cubic(5), "heavy-hex")
    options = {"device": "fake_fez", "noise_scale": 8, "shots": 8192}
    dense, _ = errors_of(sparse, **options)
    monkeypatch.setattr(simulation, "MAX_NOISY_QUBITS", 0)
    misses, errors = errors_of(sparse, **options)
    assert np.sqrt(np.mean(((misses - dense) / errors) ** 2)) < 2
    assert np.abs(misses - dense).mean() < 0.6 * np.abs(dense).mean()


def test_a_state_that_would_have_to_be_truncated_is_refused(cubic, monkeypatch):
    monkeypatch.setattr(matrix_product, "MAX_BOND_DIMENSION", 2)
    with pytest.raises(kofn.LimitError, match="too entangled"):
        errors_of(cubic(6), device=AerSimulator(method="matrix_product_state"))


def test_extrapolation_recovers_strong_terms_and_does_not_inflate_weak_ones():
    rng = np.random.default_rng(0)
    truth = np.r_[rng.uniform(0.3, 0.7, 10), np.zeros(200)]
    rates, noise = rng.uniform(0.2, 0.4, 210), np.full(210, 0.005)
    measured = [
        kofn.qaoa.Correlations(rng.normal(truth * np.exp(-rates * factor), noise), noise)
        for factor in NOISE_FACTORS
    ]
    values, errors = extrapolate(measured)
    assert np.abs(values - truth).max() < 0.05
    assert 0.7 < np.sqrt(np.mean(((values - truth) / errors) ** 2)) < 1.3


def test_a_long_job_gives_the_same_result_in_its_own_process_and_can_be_stopped(cubic, monkeypatch):
    here = errors_of(cubic(4), shots=100)
    monkeypatch.setattr(simulation, "_QUICK_WORK", 0)
    np.testing.assert_array_equal(errors_of(cubic(4), shots=100), here)
    result = kofn.solve(cubic(12, 6), "qiskit-hrqaoa", device="fake_fez", time_limit=1)
    assert (result.details["stopped_by_clock"], result.details["jobs"]) == (True, 0)


def test_the_solver_fixes_the_edges_that_the_core_does(cubic):
    options = {"rounds": 2, "donors": 1, "sparsifier": "heavy-hex"}
    ours = kofn.solve(cubic(6, 3), "qiskit-hrqaoa", device="fake_fez", **options).details
    cores = kofn.solve(cubic(6, 3), "hrqaoa", **options).details
    assert [(e["term"], e["sign"]) for e in ours["rounds"]] == [
        (e["term"], e["sign"]) for e in cores["rounds"]
    ]
    assert (ours["simulated"], ours["jobs"], ours["total_shots"]) == (True, 2, 2 * 32_768)


def test_a_problem_that_was_sparsified_first_keeps_its_layout(cubic):
    sparse = kofn.sparsify(cubic(6, 3), "heavy-hex")
    details = kofn.solve(sparse, "qiskit-hrqaoa", device="fake_fez", rounds=2, shots=1000).details
    assert details["circuits"][0]["qubits"] == sparse.hints["layout"]
    assert details["rounds"][0]["circuit_terms"] <= len(sparse.hamiltonian.spin_terms())


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"layout": [0, 1, 2]}, "4 distinct qubits"),
        ({"layout": [0, 1, 2, 90]}, "do not connect"),
        ({"layout": [0, 1, 2, 3], "max_swaps": "few"}, "max_swaps"),
        ({"layout": [0, 1, 2, 3], "device": "fake_torino"}, "fake_torino"),
    ],
)
def test_wrong_hints_are_named(cubic, hints, message):
    with pytest.raises(kofn.KofnError, match=message):
        kofn.solve(kofn.Problem(cubic(4).hamiltonian, 2, hints=hints), "qiskit-hrqaoa", device="fake_fez")


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (4, {"device": "fez"}, "no device 'fez'"),
        (4, {"device": "fake_fizz"}, "fake_fez"),
        (4, {"device": 7}, "no device 7"),
        (4, {"noise_scale": 2}, "such as fake_fez; got aer"),
        (4, {"mitigation": "pec"}, "trex"),
        (14, {"device": "fake_fez"}, "up to 13 variables; got 14"),
        (40, {}, "up to 26 variables; got 40"),
    ],
)
def test_mistakes_are_named(cubic, n, options, message):
    with pytest.raises(kofn.KofnError, match=message):
        kofn.solve(cubic(n, 2, order=2), "qiskit-hrqaoa", **options)


class TestConformance(kofn.testing.SolverConformance):
    solver = "qiskit-hrqaoa"
    options = {"shots": 500, "donors": 1, "rounds": 1}  # noqa: RUF012
    heuristic = True
    slow_size = 24
