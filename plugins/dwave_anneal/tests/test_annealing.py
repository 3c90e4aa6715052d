import math
from dataclasses import replace

import networkx
import numpy as np
import pytest
from kofn_dwave_anneal.devices import Program, simulated_device
from kofn_dwave_anneal.embedding import embed
from kofn_dwave_anneal.folding import fold
from kofn_dwave_anneal.formulation import direct_formulation
from kofn_dwave_anneal.physical import Layout
from kofn_dwave_anneal.tuning import search_penalty
from minorminer.utils import is_valid_embedding
from sklearn.datasets import load_breast_cancer

import kofn
from annealing import pixel_problem
from reference import all_bits, energies, minimum, needs_data, random_terms

QUICK = {"reads": 64, "anneal_time": 1}
NO_LIMIT = kofn.Deadline(None)


def random_problem(n, order, k, density=1.0):
    terms = random_terms(np.random.default_rng(n), n, order, density)
    return terms, kofn.Problem(kofn.Hamiltonian.from_binary(terms, n), k)


def anneal(problem, **options):
    return kofn.solve(problem, "dwave-anneal", **QUICK | options)


def test_the_simulator_samples_the_boltzmann_distribution():
    rng = np.random.default_rng(0)
    program = Program(np.arange(4), rng.normal(size=4), kofn.all_subsets(4, 2), rng.normal(size=6))
    replicas, seen = kofn.Replicas(program.fields, program.couplers, program.couplings, rng), np.zeros(16)
    for _ in range(600):
        replicas.sweep(np.full(10, 0.6))
        np.add.at(seen, [8, 4, 2, 1] @ (replicas.spins > 0), 1)
    weights = np.exp(-0.6 * program.bqm().energies((2 * all_bits(4) - 1, range(4))))
    assert seen / seen.sum() == pytest.approx(weights / weights.sum(), abs=0.01)


@pytest.mark.parametrize("rest", [0.0, 0.3])
def test_unbroken_chains_have_the_problems_energies_within_the_hardwares_ranges(rest):
    terms, problem = random_problem(9, 2, None)
    device, model, bits = simulated_device(), direct_formulation(problem), all_bits(9)
    layout = Layout(device, embed(device, 9, model.pairs, {}, NO_LIMIT).chains, model.pairs)
    program = layout.program(model.linear, model.weights, model.rest(rest), 0.7)
    spins = (2 * bits - 1).repeat(layout.lengths, axis=1)
    physical = program.bqm().energies((spins, program.qubits.tolist()))
    assert np.corrcoef(physical, energies(terms, bits))[0, 1] == pytest.approx(1, abs=1e-12)
    assert device.load(program) == pytest.approx(1)
    assert np.abs(program.fields).max() <= 4
    assert -2 <= program.couplings.min() <= program.couplings.max() <= 1
    assert (layout.read(spins)[0] == bits).all()


def test_a_broken_chain_is_counted_and_settled_by_majority():
    layout = Layout(simulated_device(), [[30, 31, 32], [45]], np.empty((0, 2), int))
    bits, broken = layout.read(np.array([[-1, 1, 1, -1], [1, -1, -1, 1], [1, 1, 1, 1]]))
    assert (bits.tolist(), broken.tolist()) == ([[True, False], [False, True], [True, True]], [1, 1, 0])


def test_the_device_refuses_what_the_hardware_would():
    device = simulated_device()
    program = Program(np.array([30, 31]), np.zeros(2), np.array([[0, 1]]), np.ones(1))
    for change in (
        {"fields": np.full(2, 4.1)},
        {"couplings": np.full(1, 1.1)},
        {"qubits": np.array([30, 999])},
    ):
        with pytest.raises(kofn.LimitError, match="as strong as|coupler"):
            device.run(replace(program, **change), 1, 1.0, 0, NO_LIMIT)
    for options in ({"reads": 10_001}, {"anneal_time": 0.1}):
        with pytest.raises(kofn.InputError, match="must be from"):
            anneal(random_problem(4, 2, 2)[1], **options)


@pytest.mark.parametrize("crossing", [-30.0, 0.4])
def test_the_penalty_search_finds_k_on_either_side_of_zero(crossing):
    found = search_penalty(lambda penalty: np.array([round(10 - 7 * (penalty - crossing))]), 10, 0.0, 0.1)
    assert found == pytest.approx(crossing, abs=0.1)


def test_the_penalty_search_ends_on_the_nearer_side_of_a_jump():
    assert search_penalty(lambda penalty: np.array([11 if penalty < 2 else 4]), 10, 0.0, 0.1) < 2


def test_a_count_that_jumps_over_k_still_ends_at_k_without_a_repair():
    # Blocks of four switch on together, so no linear penalty gives six.
    terms = {(i, j): -5.0 for i in range(32) for j in range(i) if i // 4 == j // 4}
    terms |= {(i,): 7.5 + i // 4 for i in range(32)}
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms), 6)
    result = anneal(problem)
    assert (result.details["count_before_repair"], result.details["constraint"]) == (6, "quadratic")
    assert max(result.selected) < 8
    assert anneal(problem, constraint="linear").details["count_before_repair"] != 6


@pytest.mark.parametrize("k", [1, 2, 4, 7])
def test_folding_with_every_cubic_term_shifts_all_selections_alike(k):
    terms, problem = random_problem(8, 3, k)
    bits = all_bits(8, k)
    assert np.ptp(fold(problem.hamiltonian, k, 56).energy(bits) - energies(terms, bits)) < 1e-9


def test_on_entropy_cubo_the_annealer_and_not_the_repair_chooses():
    X, y = load_breast_cancer(return_X_y=True)
    problem = kofn.build_problem(X[:, :22], y, 6, "entropy-cubo", estimator="binned")
    rng, optimum = np.random.default_rng(0), kofn.solve(problem, "exact").energy
    repairs = [kofn.repair_count(problem, rng.permutation(22)[:count]) for count in (5, 6, 7) * 10]
    control = np.mean([problem.hamiltonian.energy_of(selected) for selected in repairs])
    result = anneal(problem)
    assert (result.details["count_before_repair"], result.details["energy_before_repair"]) == (
        6,
        result.energy,
    )
    assert result.energy - optimum < 0.1 * (control - optimum)


def test_an_answer_that_the_repair_would_choose_is_refused():
    with pytest.raises(kofn.SolverError, match="selects 0 variables and k is 5"):
        anneal(random_problem(10, 2, 5)[1], constraint="linear", linear_penalty=1000.0)


def test_given_settings_are_used_and_weak_chains_break():
    _, problem = random_problem(20, 2, None)
    weak, strong = (anneal(problem, chain_strength=strength).details for strength in (1e-3, 5.0))
    assert (weak["chain_strength"], weak["reads"], weak["simulated"]) == (1e-3, 64, True)
    assert weak["qubits"] == round(20 * weak["mean_chain_length"]) > 20
    assert weak["chain_break_fraction"] > 0.2 > 0.01 > strong["chain_break_fraction"]
    with pytest.raises(kofn.SolverError, match="Every read had a broken chain"):
        anneal(problem, chain_strength=1e-3, chain_break="discard")


def test_keep_programs_fewer_terms_and_scores_on_all():
    terms, problem = random_problem(12, 2, None)
    result = anneal(problem, keep=3)
    assert result.details["qubits"] < anneal(problem).details["qubits"]
    assert result.energy > minimum(terms, 12)


def test_an_embedding_is_reused_and_a_wrong_hint_is_not_trusted():
    _, problem = random_problem(60, 2, 20, 0.06)
    assert anneal(problem).details["embedding"] == "minorminer"
    wrong = replace(problem, hints={"embedding": [[30 + i] for i in range(60)]})
    assert anneal(wrong).details["embedding"] == "cache"


def test_a_graph_that_cannot_embed_is_refused_with_the_sizes():
    pairs = kofn.all_subsets(200, 2)
    with pytest.raises(
        kofn.LimitError, match="200 variables with 19,900 couplings .* 5,640 qubits .*pegasus"
    ):
        anneal(kofn.Problem(kofn.Hamiltonian(200, [(pairs, np.ones(len(pairs)))]), 10))


@pytest.mark.filterwarnings("ignore")
def test_pegasus_keeps_the_strongest_terms_that_embed_and_the_solver_takes_its_chains():
    from dwave.system.testing import MockDWaveSampler

    small = MockDWaveSampler(topology_type="pegasus", topology_shape=[2])
    terms, problem = random_problem(20, 2, None)
    sparse = kofn.sparsify(problem, "pegasus", device=small)
    kept = [term for term in sparse.hamiltonian.binary_terms() if len(term) == 2]
    ranked = sorted((term for term in terms if len(term) == 2), key=lambda term: -abs(terms[term]))
    assert 20 < len(kept) < math.comb(20, 2)
    assert set(kept) == set(ranked[: len(kept)])
    graph = networkx.empty_graph(20)
    graph.add_edges_from(kept)
    assert is_valid_embedding(dict(enumerate(sparse.hints["embedding"])), graph, small.to_networkx_graph())
    assert anneal(sparse, device=small).details["embedding"] == "hint"
    assert kofn.sparsify(problem, "pegasus").hamiltonian.binary_terms() == terms


@needs_data
def test_196_pixels_reach_a_low_energy_before_any_repair():
    details = kofn.solve(pixel_problem("breastmnist"), "dwave-anneal", anneal_time=10).details
    assert abs(details["count_before_repair"] - 25) <= 1
    assert details["energy_before_repair"] <= -0.5
