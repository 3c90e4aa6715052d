import itertools
from dataclasses import dataclass, replace

import numpy as np
import pytest

import kofn
from hrqaoa import draw, mean_gap
from kofn.qaoa.fixings import Fixings
from kofn.qaoa.witness import find_witness
from kofn.testing.cases import CASES
from reference import all_bits, energies, needs_data, random_terms

SOLVERS = ["hrqaoa", "rqaoa", "random-fixing", "weight-fixing"]
WITHOUT_K = {name: "An XY mixer needs a k." for name, case in CASES.items() if case.k is None}


def cubic(rng, n=9, k=4):
    return kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, n, 3), n), k)


def obeying(bits, edges):
    for term, sign in edges:
        bits = bits[(1 - 2 * bits[:, list(term)]).prod(axis=1) == sign]
    return bits


def best_that_obeys(problem, result):
    edges = [(edge["term"], edge["sign"]) for edge in result.details["rounds"]]
    bits = obeying(all_bits(problem.n, problem.k), edges)
    for row in problem.constraints:
        totals = bits[:, list(row.coefficients)] @ list(row.coefficients.values())
        bits = bits[(row.lower - 1e-9 <= totals) & (totals <= row.upper + 1e-9)]
    return energies(problem.hamiltonian.binary_terms(), bits).min()


def random_fixings(rng, n, rounds):
    fixings, edges = Fixings(n), []
    for _ in range(rounds):
        term = tuple(sorted(rng.choice(fixings.free, rng.integers(1, 4), replace=False).tolist()))
        edges.append((term, int(rng.choice([-1, 1]))))
        fixings = fixings.with_edge(*edges[-1])
    return fixings, edges


def test_substitution_and_reconstruction_keep_every_energy(rng):
    for _ in range(15):
        problem, (fixings, edges) = cubic(rng, 7, None), random_fixings(rng, 7, 4)
        reduced, states = fixings.substitute(fixings.unpinned(problem).hamiltonian), all_bits(3)
        wholes = np.array([np.isin(range(7), fixings.reconstruct(np.flatnonzero(x))) for x in states])
        assert sorted(wholes.tolist()) == obeying(all_bits(7), edges).tolist()
        expected = energies(problem.hamiltonian.binary_terms(), wholes)
        np.testing.assert_allclose(reduced.energy(states), expected, atol=1e-9)


def test_a_witness_is_found_exactly_when_one_exists(rng):
    for _, k in itertools.product(range(10), range(8)):
        fixings, edges = random_fixings(rng, 7, 5)
        allowed = obeying(all_bits(7, k), edges).tolist()
        witness = find_witness(fixings, kofn.Problem(kofn.Hamiltonian(7), k), np.arange(7) < k, rng)
        assert witness.tolist() in allowed if allowed else witness is None


@pytest.mark.parametrize(("k", "order"), [(4, 3), (2, 3), (None, 3), (5, 4)])
def test_an_exact_finish_finds_the_best_selection_that_obeys_the_edges(rng, k, order):
    for seed in range(12):
        problem = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 9, order)), k)
        result = kofn.solve(problem, "random-fixing", rounds=1 + seed % 6, finish="exact", seed=seed)
        assert result.energy == pytest.approx(best_that_obeys(problem, result))
        assert (result.status, result.bound) == ("feasible", None)
        assert result.details.get("count_before_repair") == k


def constrained(rng, k):
    """A budget, a quota and an equation, which some selection keeps."""
    kept = rng.permutation(9) < (k or 5)
    prices, signs = rng.integers(1, 30, 9) / 10, rng.integers(-1, 2, 9)
    rows = [
        kofn.Linear(dict(enumerate(prices)), 0, prices @ kept + 0.5),
        kofn.Linear(dict.fromkeys(range(4), 1), kept[:4].sum(), 4),
        kofn.Linear(dict(enumerate(signs)), signs @ kept, signs @ kept),
    ]
    return replace(cubic(rng, k=k), constraints=rows[: rng.integers(1, 4)])


@pytest.mark.parametrize("k", [4, None])
@pytest.mark.parametrize("solver", ["random-fixing", "hrqaoa"])
def test_constraints_survive_edge_fixing(rng, solver, k):
    lengths = set()
    for seed in range(18 if solver == "random-fixing" else 4):
        problem = constrained(rng, k)
        result = kofn.solve(problem, solver, rounds=1 + seed % 9, finish="tabu", seed=seed)
        assert result.energy == pytest.approx(best_that_obeys(problem, result))
        assert result.details["feasible_before_repair"]
        lengths |= {len(edge["term"]) for edge in result.details["rounds"]}
    assert lengths == {1, 2} or (solver, lengths) == ("hrqaoa", {1})


@pytest.mark.parametrize("solver", ["hrqaoa", "qaoa", "uniform"])
def test_constraints_that_nothing_keeps_are_named(rng, solver):
    with pytest.raises(kofn.Infeasible):
        kofn.solve(
            replace(cubic(rng), constraints=[kofn.Linear(dict.fromkeys(range(9), 2), upper=7)]), solver
        )


def test_the_finish_passes_on_its_pool_and_its_trace(rng):
    problem = cubic(rng, 30, None)
    options = {"finish": "tabu", "finish_options": {"moves": 2}, "rounds": 2, "pool": 3}
    result = kofn.solve(problem, "weight-fixing", **options)
    assert result.details["pool_neighbours"] < 3 == len(result.pool)
    assert 0 < result.trace[0][0] < result.trace[-1][0] <= result.seconds


@pytest.mark.parametrize("finish", ["exact", "tabu", "qbsolv", "gurobi"])
@pytest.mark.parametrize("solver", ["hrqaoa", "random-fixing"])
def test_any_registered_solver_finishes(rng, solver, finish):
    problem = cubic(rng, 7, 3)
    result = kofn.solve(problem, solver, rounds=3, finish=finish)
    assert (result.details["finish"]["solver"], result.details["finish"]["variables"]) == (finish, 4)
    assert result.energy == pytest.approx(best_that_obeys(problem, result))


@pytest.mark.parametrize("solver", SOLVERS)
def test_fixing_to_the_end_still_gives_exactly_k(rng, solver):
    cancelling = kofn.Problem(kofn.Hamiltonian.from_spin({(0, 1): 1.0, (2, 3): 1.0}, n=5), k=1)
    for problem in (cancelling, cubic(rng, 5, 2)):
        assert kofn.solve(problem, solver, cutoff=0).details["count_before_repair"] == problem.k


@pytest.mark.parametrize("solver", [*SOLVERS, "qaoa"])
def test_a_start_is_never_lost_and_one_that_meets_the_target_ends_the_run(rng, solver):
    problem = cubic(rng)
    best, options = kofn.solve(problem, "exact"), {"shots": 1} if solver == "qaoa" else {"rounds": 6}
    assert kofn.solve(problem, solver, start=best.selected, **options).energy == best.energy
    details = kofn.solve(problem, solver, start=best.selected, target=best.energy).details
    assert (details["evaluations"], details.get("rounds", []), details["reached_target"]) == (0, [], True)
    with pytest.raises(kofn.InputError, match="start must list k = 4"):
        kofn.solve(problem, solver, start=[0])


@pytest.mark.parametrize("k", [4, None])
def test_the_finish_stops_at_the_target_with_the_right_count(rng, k):
    for seed in range(10):
        problem, options = cubic(rng, k=k), {"seed": seed, "finish": "tabu"}
        reachable = kofn.solve(problem, "random-fixing", **options).energy
        for target in (reachable, reachable + 1e3):
            result = kofn.solve(problem, "random-fixing", target=target, **options)
            assert result.details["reached_target"]
            assert result.details["finish"]["details"]["reached_target"]
            assert result.details.get("count_before_repair") == k


def test_centring_changes_no_feasible_energy(rng):
    problem, bits = cubic(rng), all_bits(9, 4)
    moved = kofn.centred(problem).hamiltonian
    np.testing.assert_allclose(moved.energy(bits), problem.hamiltonian.energy(bits), atol=1e-9)
    assert moved.arrays("binary")[3].coefficients.sum() == pytest.approx(0, abs=1e-9)


def test_the_default_penalty_is_the_spread_of_the_variables_sums(rng):
    terms = {term: rng.normal() - 5 for term in itertools.combinations(range(9), 3)}
    sums = [sum(weight for term, weight in terms.items() if i in term) for i in range(9)]
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(terms), k=4)
    assert kofn.qaoa.default_penalty(problem) == pytest.approx(np.std(sums) * 3 * 2 / (8 * 7))
    assert kofn.solve(problem, "hrqaoa", rounds=1, penalty=5).details["rounds"][0]["penalty"] == 5


@pytest.mark.parametrize("p", [1, 2])
def test_a_round_reports_the_strongest_correlation_of_its_circuit(rng, p):
    problem = cubic(rng)
    (edge,) = kofn.solve(problem, "hrqaoa", rounds=1, p=p, donor_size=6).details["rounds"]
    hamiltonian = kofn.qaoa.circuit_hamiltonian(problem)
    terms = [term for term in hamiltonian.spin_terms() if term]
    circuit = kofn.qaoa.Circuit(hamiltonian, edge["gammas"], edge["betas"])
    values, _ = kofn.qaoa.StateVector().correlations(circuit, terms)
    top = np.abs(values).argmax()
    assert (circuit.p, edge["term"], edge["sign"]) == (p, list(terms[top]), np.sign(values[top]))
    assert (edge["correlation"], edge["standard_error"]) == (pytest.approx(values[top]), 0)


def test_weight_fixing_takes_the_largest_coefficient():
    problem = kofn.Problem(kofn.Hamiltonian.from_spin({(0,): 1.0, (1, 2, 3): 4.0, (0, 2): -2.0}))
    result = kofn.solve(problem, "weight-fixing", rounds=1)
    (edge,) = result.details["rounds"]
    assert (edge["term"], edge["sign"], result.details["evaluations"]) == ([1, 2, 3], -1, 0)


def test_the_scale_of_the_coefficients_changes_no_edge(rng):
    problem, fixed = cubic(rng), []
    for scale in (1e-9, 1, 1e9):
        result = kofn.solve(kofn.Problem(problem.hamiltonian * scale, 4), "hrqaoa", donor_size=6)
        fixed.append([(edge["term"], edge["sign"]) for edge in result.details["rounds"]])
    assert fixed[0] == fixed[1] == fixed[2]


class Recording(kofn.qaoa.Backend):
    """A vendor's backend, as small as one can be."""

    def __init__(self, measure):
        self.measure, self.calls = measure, []

    def correlations(self, circuit, terms, seed):
        self.calls.append(circuit)
        return self.measure(circuit, terms, seed)


def on_backend(measure, base=kofn.qaoa.TransferSolver, **options):
    backend = Recording(measure)

    @dataclass(kw_only=True, eq=False)
    class Vendor(base):
        name = "vendor"

        def backend(self):
            return backend

    return Vendor(**options), backend.calls


def test_each_donor_costs_one_evaluation_and_the_lowest_energy_wins(rng):
    exact = kofn.qaoa.StateVector().correlations
    solver, calls = on_backend(exact, rounds=2, donors=4, donor_size=5)
    details = kofn.solve(cubic(rng), solver).details
    assert [circuit.n for circuit in calls] == [9] * 4 + [8] * 4
    assert (details["evaluations"], [edge["evaluations"] for edge in details["rounds"]]) == (8, [4, 4])
    weights = {term: weight for term, weight in calls[0].hamiltonian.spin_terms().items() if term}
    best = min(calls[:4], key=lambda circuit: exact(circuit, list(weights)).values @ list(weights.values()))
    assert details["rounds"][0]["gammas"] == list(best.gammas)


def test_a_linear_ramp_runs_one_circuit_a_round(rng):
    solver, calls = on_backend(kofn.qaoa.StateVector().correlations, rounds=2, schedule="linear-ramp", p=2)
    kofn.solve(cubic(rng), solver)
    assert [(circuit.n, circuit.betas) for circuit in calls] == [(n, (-0.375, -0.125)) for n in (9, 8)]


def test_rqaoa_counts_every_evaluation_of_its_optimiser(rng):
    solver, calls = on_backend(kofn.qaoa.StateVector().correlations, kofn.qaoa.OptimisingSolver, rounds=1)
    assert kofn.solve(cubic(rng), solver).details["evaluations"] == len(calls) > 10


def test_fixing_stops_when_there_is_only_noise(rng):
    def coin_tosses(circuit, terms, seed):
        return kofn.qaoa.correlations_from_bits(rng.integers(2, size=(500, circuit.n)), terms)

    problem = cubic(rng)
    result = kofn.solve(problem, on_backend(coin_tosses, finish="exact")[0])
    assert (result.details["rounds"], result.status) == ([], "optimal")
    assert "noise" in result.details["stopped_early"]
    assert len(kofn.solve(problem, on_backend(coin_tosses, significance=None)[0]).details["rounds"]) == 4


@pytest.mark.parametrize("sparsifier", ["truncate", "random-tail"])
def test_a_sparsifier_thins_the_circuit_and_not_the_problem(rng, sparsifier):
    options = {"sparsifier": sparsifier, "sparsifier_options": {"keep": 5}, "rounds": 2, "finish": "exact"}
    problem, (solver, calls) = cubic(rng), on_backend(kofn.qaoa.StateVector().correlations, **options)
    result = kofn.solve(problem, solver)
    most = {"truncate": 20, "random-tail": 5}[sparsifier]  # A binary triple is four such spin terms.
    assert all(0 < sum(len(t) > 1 for t in circuit.hamiltonian.spin_terms()) <= most for circuit in calls)
    assert result.energy == pytest.approx(best_that_obeys(problem, result))


def test_a_backend_that_breaks_its_contract_is_named(rng):
    solver, _ = on_backend(lambda circuit, terms, seed: (np.full(len(terms), np.nan), np.ones(len(terms))))
    with pytest.raises(kofn.PluginError, match="Recording.correlations"):
        kofn.solve(cubic(rng), solver)


@pytest.mark.parametrize("simulator", ["auto", "sampling"])
def test_donors_of_a_large_sparse_graph_give_the_best_angles(rng, simulator):
    """On a 3-regular graph without triangles, <ZZ> at p = 1 reaches -2 / sqrt(27) = -0.385."""
    names = rng.permutation(400).tolist()
    edges = {
        (names[i], names[(i + step) % 400]) for i in range(400) for step in (1, 201) if step == 1 or i % 2
    }
    problem = kofn.Problem(kofn.Hamiltonian.from_spin(dict.fromkeys(edges, 0.5)))
    options = {"simulator": simulator, "finish": "tabu", "finish_options": {"time_limit": 0}}
    (edge,) = kofn.solve(problem, "hrqaoa", rounds=1, **options).details["rounds"]
    (gamma,), (beta,) = edge["gammas"], edge["betas"]
    assert np.sin(4 * beta) * np.sin(gamma) * np.cos(gamma) ** 2 == pytest.approx(-0.385, abs=0.005)
    assert edge["correlation"] == pytest.approx(-0.385, abs=0.005 + 4 * edge["standard_error"])


@pytest.mark.parametrize("solver", ["hrqaoa", "rqaoa"])
@pytest.mark.parametrize(("mixer", "k"), [("xy-ring", 3), ("xy-complete", 6)])
def test_an_xy_mixer_fixes_the_surest_single_spin(rng, solver, mixer, k):
    problem, options = cubic(rng, k=k), {"donor_size": 6} if solver == "hrqaoa" else {}
    result = kofn.solve(problem, solver, mixer=mixer, finish="exact", **options)
    first = result.details["rounds"][0]
    outcomes = kofn.qaoa.probabilities(problem, first["gammas"], first["betas"], mixer=mixer)
    spins = outcomes.probabilities @ (1 - 2 * outcomes.bits(range(len(outcomes.energies))))
    assert first["correlation"] == pytest.approx(spins[first["term"][0]])
    assert abs(first["correlation"]) == pytest.approx(np.abs(spins).max())
    assert outcomes.mean_energy < outcomes.energies.mean() - 0.5 * outcomes.energies.std()
    assert {(len(edge["term"]), edge["penalty"]) for edge in result.details["rounds"]} == {(1, None)}
    assert result.energy == pytest.approx(best_that_obeys(problem, result))


def test_the_lean_of_a_dicke_state_is_not_taken_for_a_signal(rng):
    def random_selections(circuit, terms, seed):
        bits = rng.permuted(np.tile(np.arange(circuit.n) < circuit.k, (2000, 1)), axis=1)
        return kofn.qaoa.correlations_from_bits(bits, terms)

    solver, _ = on_backend(random_selections, mixer="xy-ring")
    solver.backend().mixers = ("xy-ring",)
    assert "noise" in kofn.solve(cubic(rng, k=2), solver).details["stopped_early"]


def test_a_backend_never_gets_a_mixer_that_it_did_not_declare(rng):
    solver, calls = on_backend(kofn.qaoa.StateVector().correlations, mixer="xy-complete")
    with pytest.raises(kofn.InputError, match="Recording cannot run the mixer xy-complete"):
        kofn.solve(cubic(rng), solver)
    assert not calls


class Proposing(kofn.qaoa.EdgeRule):
    def __init__(self, propose):
        self.propose = propose

    def rank(self, this, rng):
        return self.propose(this)


def test_a_rule_of_ones_own_picks_the_edges_and_runs_circuits_only_if_it_reads_them(rng):
    def weakest(this):
        return [kofn.qaoa.Edge(this.terms[np.abs(this.correlations.values).argmin()], 1)]

    def numbered(this):
        return [kofn.qaoa.Edge((this.variables.index(v),), -1) for v in (2, 5) if v in this.variables]

    problem = cubic(rng)
    (edge,) = kofn.solve(problem, "hrqaoa", rule=Proposing(weakest), rounds=1).details["rounds"]
    assert abs(edge["correlation"]) < 0.01
    result = kofn.solve(problem, "hrqaoa", rule=Proposing(numbered), rounds=3)
    assert {2, 5} < set(result.selected)
    assert (result.details["evaluations"], result.details["stopped_early"]) == (
        0,
        "the rule proposed no edge",
    )


@pytest.mark.parametrize(
    ("term", "sign", "mixer"),
    [((9,), 1, "x"), ((-1,), 1, "x"), ((1, 1), 1, "x"), ((), 1, "x"), ((1,), 0, "x"), ((0, 1), 1, "xy-ring")],
)
def test_an_edge_that_cannot_be_fixed_is_named(rng, term, sign, mixer):
    with pytest.raises(kofn.PluginError, match="A rule must propose"):
        kofn.solve(
            cubic(rng), "hrqaoa", mixer=mixer, rule=Proposing(lambda this: [kofn.qaoa.Edge(term, sign)])
        )


def test_under_an_xy_mixer_the_weights_are_mean_fields(rng):
    problem, bits = cubic(rng, k=3), all_bits(9, 2)
    with_each = [[np.maximum(row, np.arange(9) == q) for row in bits if not row[q]] for q in range(9)]
    added = [
        problem.hamiltonian.energy(rows).mean() - problem.hamiltonian.energy(bits[bits[:, q] == 0]).mean()
        for q, rows in enumerate(with_each)
    ]
    weights = kofn.qaoa.Round(problem.hamiltonian, range(9), k=3).weights
    np.testing.assert_allclose(weights, (np.mean(added) - added) / 2, atol=1e-12)


def test_a_wide_problem_is_sampled(rng):
    problem = kofn.Problem(kofn.Hamiltonian.from_binary(random_terms(rng, 40, 2)), k=20)
    details = kofn.solve(problem, "hrqaoa", cutoff=38, finish="tabu").details
    assert (details["simulator"], details["simulated"], len(details["rounds"])) == ("sampling", True, 2)
    assert all(abs(edge["correlation"]) > 4 * edge["standard_error"] > 0 for edge in details["rounds"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": 2, "cutoff": 5}, "not both"),
        ({"finish": "exakt"}, "exact"),
        ({"finish_options": {"wlaks": 1}}, "wlaks"),
        ({"sparsifier_options": {"keep": 1}}, "No sparsifier"),
        ({"p": 2, "simulator": "sampling"}, "p = 1"),
        ({"mixer": "xy-ring", "simulator": "sampling"}, "cannot run the mixer"),
        ({"mixer": "xy-ring", "penalty": 1}, "takes no penalty"),
        ({"rule": "strongest"}, "correlation"),
        ({"donor_size": 40}, "donor_size"),
        ({"penalty": float("inf")}, "penalty"),
    ],
)
def test_bad_options_are_named(rng, options, message):
    with pytest.raises(kofn.KofnError, match=message):
        kofn.solve(cubic(rng), "hrqaoa", **options)


@needs_data
def test_on_real_data_hrqaoa_beats_chance_and_the_papers_penalty_does_not():
    drawn = list(draw("tcga_3tissue_rna", 12, 6, count=8, seed=1))
    assert (
        mean_gap(drawn, "hrqaoa")
        < 0.3 * mean_gap(drawn, "random-fixing")
        < mean_gap(drawn, "hrqaoa", penalty=5)
    )


class TestHrqaoa(kofn.testing.SolverConformance):
    solver = "hrqaoa"
    heuristic = True


class TestHrqaoaWithAnXyMixer(TestHrqaoa):
    options = {"mixer": "xy-complete", "donor_size": 4}  # noqa: RUF012
    skip_cases = WITHOUT_K
    slow_size = 22


class TestRqaoa(TestHrqaoa):
    solver = "rqaoa"
    options = {"max_evaluations": 12}  # noqa: RUF012


class TestRandomFixing(TestHrqaoa):
    solver = "random-fixing"


class TestWeightFixing(TestHrqaoa):
    solver = "weight-fixing"
